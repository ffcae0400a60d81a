import { nameProblem } from "../contract/names.js";
import type { RunResult } from "../contract/result.js";
import { chunksOfFile, storeBlob } from "./blobs.js";
import { excess, extentOf } from "./quota.js";
import type { Snapshot } from "./run-workspace.js";
import { type StoredFile, type Tree, treeOf } from "./tree.js";
import type { StoreSettings } from "./types.js";

const copiesAtOnce = 4;

/** Why a run's changes were not kept, and the status that says so. */
export interface Unsaved {
  status: "disk_limit" | "sandbox_error";
  reason: string;
}

/** Judges what a run left by names and sizes alone, before a byte is copied. */
export function objectionTo(snapshot: Snapshot, present: Tree, settings: StoreSettings): Unsaved | undefined {
  const refuse = (reason: string, advice: string): Unsaved => ({
    status: "disk_limit",
    reason: `${reason}; ${advice}`,
  });
  const elsewhere = "write less, or put scratch files in $TMPDIR";
  if (!snapshot.complete) return refuse("it left too many files and folders, or nested them too deeply", elsewhere);
  const over = excess(
    extentOf(present.files.values(), present.folders.size),
    extentOf(snapshot.files, snapshot.folders.length),
    settings,
  );
  if (over) return refuse(over, elsewhere);
  const badName = [...snapshot.files.map((file) => file.name), ...snapshot.folders].find(nameProblem);
  // The program chose the name, and a model reads this message as ours, so the name stays out of it.
  return badName === undefined ? undefined : refuse(`a name that it made ${nameProblem(badName)}`, "use another name");
}

/** Stores the contents that are new, and returns the tree that the run left. */
export async function storeSnapshot(dir: string, snapshot: Snapshot, present: Tree): Promise<Tree> {
  const stored: StoredFile[] = [];
  const pending = [...snapshot.files];
  async function copyPending(): Promise<void> {
    for (let file = pending.pop(); file; file = pending.pop()) {
      const { name, size, executable } = file;
      const kept = file.changed ? undefined : present.files.get(name);
      const sha256 = kept?.size === size ? kept.sha256 : await storeBlob(dir, chunksOfFile(file));
      stored.push({ name, size, sha256, executable });
    }
  }
  // Every copy must be over before a failure is reported, or one could outlast the clean-up.
  for (const outcome of await Promise.allSettled(Array.from({ length: copiesAtOnce }, copyPending))) {
    if (outcome.status === "rejected") throw outcome.reason;
  }
  return treeOf(stored, snapshot.folders);
}

/** The first cause keeps the status; the message tells of both. */
export function reportUnsaved(result: RunResult, { status, reason }: Unsaved): RunResult {
  const notice = `The run's changes were not saved, and the session's files are as they were: ${reason}.`;
  if (result.status === "ok") return { ...result, status, message: notice };
  return { ...result, message: result.message ? `${result.message} ${notice}` : notice };
}
