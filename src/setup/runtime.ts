import { readFileSync } from "node:fs";
import { join } from "node:path";

/** What set-up installed, as recorded in `<runtime-dir>/runtime.json`. */
export interface Runtime {
  python: string;
  source: "venv" | "system" | "operator";
  /** Holds matplotlib's `fontlist-*.json`. */
  fontCacheDir: string;
}

/** Null when set-up has not run. */
export function readRuntime(runtimeDir: string): Runtime | null {
  try {
    const { python, source } = JSON.parse(readFileSync(join(runtimeDir, "runtime.json"), "utf8"));
    return { python, source, fontCacheDir: join(runtimeDir, "matplotlib") };
  } catch {
    return null;
  }
}
