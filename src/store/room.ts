import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "./files.js";

export const isDiskFull = (error: unknown): boolean => hasCode(error, "ENOSPC", "EDQUOT");

/** Tries it, since free blocks say nothing of a quota or of inodes. */
export function hasRoom(folder: string, bytes: number): boolean {
  const path = join(folder, `.room-${process.pid}`);
  try {
    writeFileSync(path, randomBytes(bytes), { mode: 0o600 });
    return true;
  } catch (error) {
    return !isDiskFull(error);
  } finally {
    rmSync(path, { force: true });
  }
}
