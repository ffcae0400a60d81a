import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { hasCode } from "./files.js";

/** SQLite's primary result codes. */
export const sqliteCodes = { busy: 5, corrupt: 11, full: 13, notADatabase: 26 } as const;

/** How long a lock that another process holds is waited for. */
export const patienceMs = 2000;

/**
 * A connection that never waits for a lock, since waiting would block the event loop. Nothing else in this process may
 * open the file meanwhile: closing any descriptor of a file drops all of the process's locks on it.
 */
export function connect(path: string): DatabaseSyncInstance {
  try {
    // SQLite would let other users read it.
    writeFileSync(path, "", { mode: 0o600, flag: "wx" });
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  }
  return new DatabaseSync(path, { timeout: 0 });
}

export function sqliteCodeOf(error: unknown): number | undefined {
  return hasCode(error, "ERR_SQLITE_ERROR") ? (error as { errcode: number }).errcode & 0xff : undefined;
}

export function isBusy(error: unknown): boolean {
  return sqliteCodeOf(error) === sqliteCodes.busy;
}

/**
 * Makes a function that repeats a synchronous attempt while it meets another process's lock, for at most `waitMs`.
 * Attempts succeed in the order of their calls. With none waiting, the first try is made before the call returns.
 */
export function createRetrier(): <T>(attempt: () => T, waitMs?: number) => Promise<T> {
  let last: Promise<void> | undefined;

  return async (attempt, waitMs = patienceMs) => {
    const before = last;
    if (!before) {
      try {
        return attempt();
      } catch (error) {
        if (!isBusy(error)) throw error;
      }
    }
    const deadline = performance.now() + waitMs;
    let leave = () => {};
    const mine = new Promise<void>((resolve) => (leave = resolve));
    last = mine;
    try {
      for (await before; ; await sleep(1 + Math.random() * 4)) {
        try {
          return attempt();
        } catch (error) {
          if (!isBusy(error) || performance.now() >= deadline) throw error;
        }
      }
    } finally {
      if (last === mine) last = undefined;
      leave();
    }
  };
}
