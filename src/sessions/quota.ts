import type { History } from "./history.js";
import type { StoreSettings } from "./types.js";

const mib = 2 ** 20;
const blockBytes = 4096;
/** The list of changes is held in memory, so it has a bound of its own. */
const maxListBytes = 8 * mib;
/** Forgetting rewrites the history, so it goes a little further than it must, and is rare. */
const lowWater = 0.9;

/** How much a workspace holds. Sizes are apparent ones: a sparse file counts in full. */
export interface Extent {
  bytes: number;
  entries: number;
}

export function extentOf(files: Iterable<{ size: number }>, folders: number): Extent {
  const extent = { bytes: 0, entries: folders };
  for (const { size } of files) {
    extent.bytes += size;
    extent.entries += 1;
  }
  return extent;
}

/** Why a workspace may not become `next`, or null. One that is over a quota that was lowered may still shrink. */
export function excess(present: Extent, next: Extent, settings: StoreSettings): string | null {
  const { session_disk_mb, session_max_files } = settings;
  if (next.bytes > Math.max(session_disk_mb * mib, present.bytes)) {
    const size = Math.ceil((next.bytes / mib) * 10) / 10;
    return `the session would hold ${size} MiB, and its disk quota (session_disk_mb) is ${session_disk_mb} MiB`;
  }
  if (next.entries > Math.max(session_max_files, present.entries)) {
    return `the session would hold ${next.entries} files and folders, and its quota (session_max_files) is ${session_max_files}`;
  }
  return null;
}

/** How many of the oldest changes to forget, so that the history is within its bounds. */
export function changesToForget(history: History, settings: StoreSettings): number {
  const { length } = history.steps;
  const fitting = changesThatFit(history, settings, 1);
  return fitting === length ? 0 : length - Math.max(changesThatFit(history, settings, lowWater), Math.min(fitting, 1));
}

function changesThatFit({ tree, steps }: History, settings: StoreSettings, share: number): number {
  const counted = new Set([...tree.files.values()].map((file) => file.sha256));
  let blobBytes = 0;
  let listBytes = 0;
  let count = 0;
  for (const { undo, bytes } of steps.toReversed()) {
    for (const { sha256, size } of undo.put) {
      if (!counted.has(sha256)) blobBytes += Math.ceil(size / blockBytes) * blockBytes;
      counted.add(sha256);
    }
    listBytes += bytes;
    if (blobBytes > settings.session_history_mb * mib * share) break;
    if (count >= settings.session_history_changes * share || (count > 0 && listBytes > maxListBytes * share)) break;
    count += 1;
  }
  return count;
}
