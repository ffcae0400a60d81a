import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A new folder, which the caller removes with `removeDir`. */
export function makeDir(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), "fumehood-test-")));
}

export function removeDir(path: string): void {
  rmSync(path, { recursive: true, force: true, maxRetries: 5 });
}

/** A new folder that lasts until the current test ends. */
export function tempDir(): string {
  const path = makeDir();
  onTestFinished(() => removeDir(path));
  return path;
}
