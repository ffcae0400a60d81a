import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { foldersOf } from "../contract/names.js";
import type { Contents } from "./contents.js";
import { difference, type Entries, emptyTree, type StoredFile, type Tree } from "./tree.js";
import type { CheckoutHome, Entry } from "./types.js";

const maxCheckouts = 256;
const maxBytes = 2 * 2 ** 30;
const blockBytes = 4096;
/** Up to here a file is deleted faster than the thread pool can be asked to. */
const quickBytes = 2 ** 20;

export type Checkouts = ReturnType<typeof createCheckouts>;

interface CheckoutsContext extends CheckoutHome {
  contents: Contents;
  isLive(id: string): boolean;
  onError(error: unknown): void;
}

/** Sessions' files as real folders. They are this process's cache, so nothing here is flushed. */
export function createCheckouts({ home, owner, removeTree, contents, isLive, onError }: CheckoutsContext) {
  /** The least recently used comes first. */
  const checkouts = new Map<string, { path: string; tree: Tree; inUse: boolean }>();
  let removals = Promise.resolve();

  /** Makes the session's checkout hold `tree`, and keeps it until `release`. The caller has the session's turn. */
  async function sync(id: string, tree: Tree): Promise<string> {
    const known = checkouts.get(id);
    const { path, tree: old } = known ?? { path: join(home, "checkouts", randomUUID()), tree: emptyTree };
    checkouts.delete(id);
    checkouts.set(id, { path, tree, inUse: true });
    try {
      if (!known) makeTop(path);
      await update(id, path, old.entries, tree.entries);
      return path;
    } catch (error) {
      drop(id, path);
      throw error;
    }
  }

  /** The caller owns the folder. */
  async function writeOut(id: string, entries: Entries, path: string): Promise<void> {
    makeTop(path);
    await update(id, path, emptyTree.entries, entries);
  }

  function makeTop(path: string): void {
    fs.mkdirSync(path, { recursive: true, mode: 0o700 });
    fs.chmodSync(path, 0o755);
    if (owner !== null) fs.lchownSync(path, owner, owner);
  }

  // No link is followed: in both trees all that lies above an entry is a folder, and nothing is made over an old name.
  async function update(id: string, root: string, from: Entries, to: Entries): Promise<void> {
    const { put, removed } = difference(from, to);
    const changed = new Set([...removed, ...put.map(({ name }) => name)]);
    // A folder sorts before what it holds. It is opened up first, and gets its own mode and time last.
    const names = [...new Set([...changed, ...[...changed].flatMap(foldersOf)])].sort();
    const staysFolder = (name: string) => from.get(name)?.kind === "folder" && to.get(name)?.kind === "folder";
    await forEach(names, from, (entry) => entry.kind === "folder" && fs.chmodSync(join(root, entry.name), 0o700));
    await forEach(
      names.toReversed(),
      from,
      (entry) => staysFolder(entry.name) || remove(join(root, entry.name), entry),
    );
    await forEach(names, to, (entry) => staysFolder(entry.name) || make(id, join(root, entry.name), entry));
    await forEach(names.toReversed(), to, (entry) => setAttributes(join(root, entry.name), entry));
  }

  function make(id: string, path: string, entry: Entry): unknown {
    if (entry.kind === "folder") return fs.mkdirSync(path, 0o700);
    if (entry.kind === "link") return fs.symlinkSync(entry.target, path);
    const content = contents.find(id, entry);
    if (typeof content !== "string") return fs.writeFileSync(path, content, { flag: "wx", mode: 0o600 });
    const flags = fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE;
    return tryToLink(content, path, entry) || copyFile(content, path, flags);
  }

  function setAttributes(path: string, { kind, mode, mtimeUs }: Entry): void {
    if (kind !== "link") fs.chmodSync(path, mode);
    // Node rounds down to a microsecond, and the quotient may be a little too small.
    const seconds = (mtimeUs + 0.5) / 1e6;
    fs.lutimesSync(path, seconds, seconds);
    if (owner !== null) fs.lchownSync(path, owner, owner);
  }

  function release(id: string): void {
    const checkout = checkouts.get(id);
    if (checkout) checkout.inUse = false;
    prune([id]);
  }

  /** Drops the checkouts of those sessions among `ids` that have ended, and the oldest ones beyond the bounds. */
  function prune(ids = [...checkouts.keys()]): void {
    const ended = new Set(ids.filter((id) => !isLive(id)));
    let [count, bytes] = [0, 0];
    for (const [id, { path, tree, inUse }] of [...checkouts].reverse()) {
      count += 1;
      bytes += tree.bytes + tree.entries.size * blockBytes;
      if (!inUse && (ended.has(id) || count > maxCheckouts || (count > 1 && bytes > maxBytes))) drop(id, path);
    }
  }

  function drop(id: string, path: string): void {
    checkouts.delete(id);
    removals = removals.then(() => removeTree(path)).catch(onError);
  }

  return { sync, writeOut, release, prune, settled: () => removals };
}

/** Calls `step` on those of `names` that are in `entries`, and lets other work go on in between. */
async function forEach(names: string[], entries: Entries, step: (entry: Entry) => unknown): Promise<void> {
  for (const [index, name] of names.entries()) {
    const entry = entries.get(name);
    if (entry) await step(entry);
    if (index % 64 === 63) await yieldTurn();
  }
}

function remove(path: string, entry: Entry): unknown {
  if (entry.kind === "folder") return fs.rmdirSync(path);
  return entry.kind === "file" && entry.size > quickBytes ? rm(path) : fs.unlinkSync(path);
}

/** A hard link shares its mode and time with the blob. So a blob has one at most, and only one that leaves it readable. */
function tryToLink(blob: string, path: string, { mode }: StoredFile): boolean {
  if ((mode & 0o400) === 0 || fs.statSync(blob).nlink > 1) return false;
  try {
    fs.linkSync(blob, path);
    return true;
  } catch {
    return false;
  }
}
