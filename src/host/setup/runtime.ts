import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** What set-up installed, as recorded in `<runtime-dir>/runtime.json`. */
export interface Runtime {
  python: string;
  source: "venv" | "system" | "operator";
  /** The `python` setting that it was installed for. */
  requested?: string;
  /** Holds matplotlib's `fontlist-*.json`. */
  fontCacheDir: string;
}

/** Null when set-up has not run. */
export function readRuntime(runtimeDir: string): Runtime | null {
  try {
    const { python, source, requested } = JSON.parse(readFileSync(join(runtimeDir, "runtime.json"), "utf8"));
    return { python, source, requested, fontCacheDir: join(runtimeDir, "matplotlib") };
  } catch {
    return null;
  }
}

/** Replaces the record in one step. */
export function writeRuntime(runtimeDir: string, runtime: Omit<Runtime, "fontCacheDir">): void {
  const file = join(runtimeDir, "runtime.json");
  writeFileSync(`${file}.new`, `${JSON.stringify({ version: 1, ...runtime })}\n`);
  renameSync(`${file}.new`, file);
}
