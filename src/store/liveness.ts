import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openFileLock } from "./file-lock.js";
import { isBusy } from "./sqlite.js";

/** A name to put on whatever others must clear up if this process dies, such as a session's turn or a run's folder. */
export interface Holder {
  /** Eight hexadecimal digits. */
  id: string;
  /** Whether the holder of that id, in any process or container, has neither closed nor died. A stopped one is alive. */
  isAlive(id: string): boolean;
  close(): void;
}

const idPattern = /^[0-9a-f]{8}$/;

/** A holder lives for as long as it has the lock on `<state-dir>/holders/<id>`. */
export function openHolder(stateDir: string): Holder {
  const folder = join(stateDir, "holders");
  const id = randomBytes(4).toString("hex");
  const path = join(folder, id);
  const isAlive = (other: string) => other === id || (idPattern.test(other) && isLocked(join(folder, other)));

  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // It gets its name only once it is locked, so that it is never taken for dead.
  const lock = openFileLock(`${path}.new`);
  lock.take();
  renameSync(`${path}.new`, path);
  for (const other of readdirSync(folder)) {
    if (idPattern.test(other) && !isAlive(other)) rmSync(join(folder, other), { force: true });
  }

  function close(): void {
    rmSync(path, { force: true });
    lock.close();
  }

  return { id, isAlive, close };
}

/** Of two that ask about a dead holder at the same instant, one may be told that it lives. The reverse cannot happen. */
function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const lock = openFileLock(path);
  try {
    lock.take();
    return false;
  } catch (error) {
    if (isBusy(error)) return true;
    throw error;
  } finally {
    lock.close();
  }
}
