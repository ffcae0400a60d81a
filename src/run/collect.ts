import { createHash } from "node:crypto";
import {
  chmodSync,
  close,
  constants,
  createReadStream,
  fstatSync,
  openSync,
  readFileSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { bounds, type Limits } from "../contract/limits.js";
import { foldersOf } from "../contract/names.js";
import type { RunResult } from "../contract/result.js";
import type { Changes, Workspace } from "../sessions/types.js";
import { toArtifact } from "./artifact.js";
import type { Contents, Seed } from "./contents.js";
import { MAX_ENTRIES, walkWorkspace } from "./walk.js";

export type Collected = Pick<RunResult, "artifacts" | "skipped_artifacts">;

type FileLeft = { name: string; path: string; size: number; executable: boolean; changed: boolean };

const MAX_SKIPPED = 1000;
/** A workspace is in memory, so a file up to this size is read faster than the thread pool can be asked to. */
const SMALL_BYTES = 1024 * 1024;

/** Gathers the files that a run made or changed, and hands a session its new state. */
export async function collect(
  path: string,
  contents: Contents,
  limits: Limits,
  session?: Workspace,
): Promise<Collected> {
  // A descriptor of our own, so that the files outlive the supervisor's hold on them.
  const fd = openFolder(path);
  try {
    const root = path.startsWith("/proc/") ? `/proc/self/fd/${fd}` : path;
    const tree = await walkWorkspace(root, fstatSync(fd).dev);
    const seeds = new Map(contents.seeds.map((seed) => [seed.name, seed]));
    const inputs = new Set(contents.inputs.map(({ name }) => basename(name)));
    const files: FileLeft[] = [];
    const { copy } = contents.program;
    for (const { name, stats } of tree.files.sort(byName)) {
      if (isMountPoint(stats) && inputs.has(basename(name))) continue;
      const size = name === copy?.name ? cutOffProgram(`${root}/${name}`, stats.size, copy.bytes) : stats.size;
      if (size === null) continue;
      const file = { name, path: `${root}/${name}`, size, executable: (stats.mode & 0o100) !== 0 };
      if (files.length % 64 === 63) await yieldTurn();
      const changed = await differs(file, seeds.get(name));
      files.push({ ...file, changed });
    }

    const { artifacts, skipped } = await readArtifacts(files, limits);
    await session?.keep({
      ...changesOf(session, contents, files, tree.folders),
      complete: tree.complete,
      read: readerOf(root),
    });
    return { artifacts, skipped_artifacts: summarise([...tree.skipped, ...skipped].sort(byName), tree.complete) };
  } finally {
    // The last close frees the tmpfs, which takes a while when it is large.
    close(fd, () => {});
  }
}

function changesOf({ entries }: Workspace, { hidden }: Contents, files: FileLeft[], folders: string[]) {
  const mtimeUs = Date.now() * 1000;
  const put: Changes["put"] = files.map(({ name, size, executable, changed }) => {
    const [old, mode] = [entries.get(name), executable ? 0o755 : 0o644];
    return !changed && old ? { ...old, mode } : { name, kind: "file", size, mode, mtimeUs };
  });
  for (const name of folders)
    if (entries.get(name)?.kind !== "folder") put.push({ name, kind: "folder", mode: 0o755, mtimeUs });
  const left = new Set([
    ...files.map(({ name }) => name),
    ...folders,
    ...hidden.flatMap(({ name }) => [...foldersOf(name), name]),
  ]);
  return { put, removed: [...entries.keys()].filter((name) => !left.has(name)) };
}

function readerOf(root: string): Changes["read"] {
  return async function* (files) {
    for (const file of files) {
      const path = `${root}/${file.name}`;
      const small = file.size <= SMALL_BYTES;
      if (!small)
        for await (const bytes of createReadStream(path, { highWaterMark: SMALL_BYTES }))
          yield { file, bytes, last: false };
      yield { file, bytes: small ? readFileSync(path) : new Uint8Array(), last: true };
    }
  };
}

function openFolder(path: string): number {
  chmodSync(path, 0o700);
  return openSync(path, constants.O_RDONLY | constants.O_DIRECTORY);
}

/** Returns the size of what the program added to its own file or wrote over it, or null if the file is untouched. */
function cutOffProgram(path: string, size: number, program: Uint8Array): number | null {
  if (size < program.length || size > program.length + SMALL_BYTES) return size;
  const bytes = readFileSync(path);
  if (!bytes.subarray(0, program.length).equals(program)) return size;
  if (size === program.length) return null;
  writeFileSync(path, bytes.subarray(program.length));
  return size - program.length;
}

/** What is left where an input was mounted, even if the program renamed its folder. */
const isMountPoint = (stats: Stats): boolean => stats.size === 0 && (stats.mode & 0o222) === 0;

async function differs(file: { path: string; size: number }, seed: Seed | undefined): Promise<boolean> {
  if (seed?.size !== file.size) return true;
  const hash = createHash("sha256");
  if (file.size <= SMALL_BYTES) hash.update(readFileSync(file.path));
  else for await (const chunk of createReadStream(file.path, { highWaterMark: SMALL_BYTES })) hash.update(chunk);
  return hash.digest("hex") !== seed.sha256;
}

async function readArtifacts(files: FileLeft[], limits: Limits) {
  const artifacts: Collected["artifacts"] = [];
  const skipped: Collected["skipped_artifacts"] = [];
  let room = limits.artifact_bytes;
  for (const { name, path, size, changed } of files) {
    if (!changed) continue;
    // The size is the apparent one, so a sparse file is turned away before it is read.
    if (size > room)
      skipped.push({
        name,
        reason: `its ${size} bytes do not fit in limits.artifact_bytes (${limits.artifact_bytes})`,
      });
    else if (artifacts.length === bounds.artifacts)
      skipped.push({ name, reason: `at most ${bounds.artifacts} files are returned` });
    else {
      room -= size;
      artifacts.push(toArtifact(name, size <= SMALL_BYTES ? readFileSync(path) : await readFile(path)));
    }
  }
  return { artifacts, skipped };
}

function summarise(skipped: Collected["skipped_artifacts"], complete: boolean): Collected["skipped_artifacts"] {
  if (skipped.length <= MAX_SKIPPED && complete) return skipped;
  const reason = complete
    ? `${skipped.length - MAX_SKIPPED} more files were skipped`
    : `the workspace holds more than ${MAX_ENTRIES} entries, and the rest were not looked at`;
  return [...skipped.slice(0, MAX_SKIPPED), { name: "…", reason }];
}

function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}
