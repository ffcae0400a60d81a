import { existsSync } from "node:fs";
import { Refusal } from "../contract/errors.js";
import { checkName, foldersOf } from "../contract/names.js";
import { quote } from "../contract/text.js";
import { blobPath, chunksOfBytes, storeBlob } from "./blobs.js";
import { type StoredChange, treeBefore } from "./history.js";
import { newChangeId } from "./ids.js";
import { excess, extentOf } from "./quota.js";
import type { Snapshot } from "./run-workspace.js";
import { objectionTo, reportUnsaved, storeSnapshot, type Unsaved } from "./snapshot.js";
import { copyOf, entriesOf, type Tree, treeOf } from "./tree.js";
import type { StoreSettings, Turn } from "./types.js";
import type { Workspaces } from "./workspaces.js";

export interface TurnContext {
  dir: string;
  settings: StoreSettings;
  workspaces: Workspaces;
  /** Throws if the turn is over, or the session is. */
  confirmTurn(): void;
  onError(error: unknown): void;
}

export function createTurn({ dir, settings, workspaces, confirmTurn, onError }: TurnContext): Turn {
  const present = () => workspaces.current(dir).tree;

  const run: Turn["run"] = async (runId, start) => {
    const tree = present();
    let unsaved: Unsaved | undefined;
    let committed = false;
    const save = async (next: () => Tree | Promise<Tree>) => {
      try {
        await commit("run", next, runId);
        committed = true;
      } catch (error) {
        unsaved ??= { status: "sandbox_error", reason: (error as Refusal).message.replace(/\.$/, "") };
      }
    };
    const keep = async (snapshot: Snapshot) => {
      unsaved = objectionTo(snapshot, tree, settings);
      if (!unsaved) await save(() => storeSnapshot(dir, snapshot, tree));
    };
    const files = [...tree.files.values()].map((file) => ({ ...file, path: blobPath(dir, file.sha256) }));
    const result = await start({ files, folders: [...tree.folders].sort(), keep });
    // A run that changed nothing is still a point to roll back to.
    if (!committed) await save(() => tree);
    // A run that its session's end cancelled has no files left to speak of.
    if (result.status === "cancelled" && !existsSync(dir)) return result;
    return unsaved ? reportUnsaved(result, unsaved) : result;
  };

  const write: Turn["write"] = async (givenName, bytes) => {
    const name = checkName(givenName);
    const tree = present();
    const file = { name, size: bytes.length, sha256: "", executable: tree.files.get(name)?.executable ?? false };
    const next = treeOf([...tree.files.values(), file], tree.folders);
    checkWrite(name, tree, next, settings);
    const change = await commit("write", async () => {
      file.sha256 = await storeBlob(dir, chunksOfBytes(bytes));
      return next;
    });
    return { name, size: file.size, sha256: file.sha256, change };
  };

  const remove: Turn["delete"] = async (givenName) => {
    const name = checkName(givenName);
    const next = copyOf(present());
    if ([...next.files.keys(), ...next.folders].some((other) => other.startsWith(`${name}/`))) {
      throw new Refusal("conflict", `${quote(name)} is a folder that is not empty. Delete what it holds first.`);
    }
    if (!next.files.delete(name) && !next.folders.delete(name)) throw noSuchFile(name, next);
    return commit("delete", () => next);
  };

  const rollback: Turn["rollback"] = async (before) => {
    const history = workspaces.current(dir);
    const index = history.steps.findIndex(({ change }) => change.id === before);
    if (before !== undefined && index < 0) throw noSuchChange(before, history.forgotten);
    const next = before === undefined ? treeOf() : treeBefore(history, index);
    await commit("rollback", () => next);
    return entriesOf(next);
  };

  async function commit(kind: StoredChange["kind"], next: () => Tree | Promise<Tree>, id = newChangeId()) {
    try {
      await workspaces.commit(dir, { id, kind }, await next(), confirmTurn);
      return id;
    } catch (error) {
      confirmTurn();
      onError(error);
      await workspaces.tidy(dir);
      throw storageFailure(error);
    }
  }

  return { run, write, delete: remove, rollback };
}

export function noSuchFile(name: string, tree: Tree): Refusal {
  const problem = tree.folders.has(name) ? `${quote(name)} is a folder` : `The session has no file ${quote(name)}`;
  return new Refusal("not_found", `${problem}. List its files to see what there is.`);
}

/** The cause by its code alone: the system's own message names paths of the host. */
export function storageFailure(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  const cause = code === "ENOSPC" || code === "EDQUOT" ? "the host's disk is full" : (code ?? message);
  return new Refusal("unavailable", `Session storage failed (${cause}). Try again, or tell the operator.`);
}

function checkWrite(name: string, tree: Tree, next: Tree, settings: StoreSettings): void {
  const file = foldersOf(name).find((folder) => tree.files.has(folder));
  if (file !== undefined || tree.folders.has(name)) {
    const clash = file === undefined ? "it is a folder" : `${quote(file)} is a file, not a folder`;
    throw new Refusal("conflict", `${quote(name)} cannot be written: ${clash}. Choose another name.`);
  }
  const extent = ({ files, folders }: Tree) => extentOf(files.values(), folders.size);
  const over = excess(extent(tree), extent(next), settings);
  if (over) throw new Refusal("too_large", `${quote(name)} was not written: ${over}. Delete some files first.`);
}

function noSuchChange(id: string, forgotten: number): Refusal {
  const tooOld = forgotten > 0 ? ` Its oldest ${forgotten} changes were dropped to keep the history in bounds.` : "";
  const message = `The session's history has no run or change ${quote(id)}.${tooOld}`;
  return new Refusal("not_found", message, { field: "before" });
}
