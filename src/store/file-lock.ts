import { connect } from "./sqlite.js";

export interface FileLock {
  /** Throws an error that `isBusy` if another holds it, in this process or any other. */
  take(): void;
  release(): void;
  /** Releases it too. */
  close(): void;
}

/**
 * The kernel's lock on an empty file, taken through SQLite because Node has no call for it. It ends with its process,
 * holds across containers and while the process is stopped, and needs no room on the disk.
 */
export function openFileLock(path: string): FileLock {
  const connection = connect(path);
  connection.exec("PRAGMA journal_mode = MEMORY");
  // No prepared statements: one keeps a closed connection, and its lock, until it is garbage collected.
  return {
    take: () => connection.exec("BEGIN IMMEDIATE"),
    release: () => connection.exec("ROLLBACK"),
    close: () => void (connection.isOpen && connection.close()),
  };
}
