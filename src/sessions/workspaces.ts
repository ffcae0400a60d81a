import { flushToDisk } from "../store/files.js";
import { blobFolder, deleteBlobsExcept } from "./blobs.js";
import {
  appendChange,
  forgetOldest,
  type History,
  historyPath,
  neededBlobs,
  readHistory,
  type StoredChange,
} from "./history.js";
import { changesToForget } from "./quota.js";
import { difference, isEmpty, type Tree } from "./tree.js";
import type { StoreSettings } from "./types.js";

const cachedHistories = 32;

/** The versions of every session's files. A session is known here by its folder. */
export interface Workspaces {
  current(dir: string): History;
  /**
   * Makes `next` the session's files, or throws and leaves them as they were. Its contents are stored already.
   * `confirmTurn` throws if the turn was lost meanwhile.
   */
  commit(dir: string, change: Pick<StoredChange, "id" | "kind">, next: Tree, confirmTurn: () => void): Promise<void>;
  /** Deletes the contents that no version needs. It never throws. */
  tidy(dir: string): Promise<void>;
  forget(dir: string): void;
}

export function createWorkspaces(settings: StoreSettings, onError: (error: unknown) => void): Workspaces {
  const cache = new Map<string, History>();

  function current(dir: string): History {
    return remember(dir, readHistory(dir, cache.get(dir)));
  }

  const commit: Workspaces["commit"] = async (dir, change, next, confirmTurn) => {
    const delta = difference(current(dir).tree, next);
    // Contents reach the disk before the line that names them, so that even a power cut leaves a whole version.
    if (delta.put.length > 0) await flushToDisk(blobFolder(dir));
    confirmTurn();
    remember(dir, appendChange(dir, current(dir), { ...change, time: new Date().toISOString(), ...delta }));
    // The change stands from here on, so what fails below must not be reported as its failure.
    if (!isEmpty(delta)) await flushToDisk(historyPath(dir)).catch(onError);
    await keepInBounds(dir, confirmTurn).catch(onError);
  };

  async function keepInBounds(dir: string, confirmTurn: () => void): Promise<void> {
    const history = current(dir);
    const count = changesToForget(history, settings);
    if (count === 0) return;
    confirmTurn();
    remember(dir, forgetOldest(dir, history, count));
    await flushToDisk(dir);
    await tidy(dir);
  }

  async function tidy(dir: string): Promise<void> {
    try {
      await deleteBlobsExcept(dir, neededBlobs(current(dir)));
    } catch (error) {
      onError(error);
    }
  }

  function remember(dir: string, history: History): History {
    cache.delete(dir);
    cache.set(dir, history);
    const [oldest = dir] = cache.keys();
    if (cache.size > cachedHistories) cache.delete(oldest);
    return history;
  }

  return { current, commit, tidy, forget: (dir) => cache.delete(dir) };
}
