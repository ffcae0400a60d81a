import { randomBytes } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const isDiskFull = (error: unknown): boolean =>
  ["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException).code ?? "");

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
