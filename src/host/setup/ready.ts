import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { packageRoot } from "../../package.js";
import { findCjkFont } from "./host.js";
import { type Runtime, readRuntime } from "./runtime.js";

export const pinsFile: string = join(packageRoot, "src", "host", "setup", "requirements.txt");

/** The copy of the pins inside a venv that set-up made. */
export const pinsStamp = "fumehood-requirements.txt";

/** The installed runtime, if it is what set-up would install now. It starts no program, so that it is quick. */
export function currentRuntime(runtimeDir: string, operatorPython: string | undefined): Runtime | null {
  const runtime = readRuntime(runtimeDir);
  if (!runtime || !existsSync(runtime.python) || runtime.requested !== operatorPython) return null;
  if (runtime.source === "venv" && (runtime.python !== venvPython(runtimeDir) || !hasVenv(runtimeDir))) return null;
  return hasFontCache(runtime.fontCacheDir) ? runtime : null;
}

export function venvPython(runtimeDir: string): string {
  return join(runtimeDir, "venv", "bin", "python");
}

/** Whether `<runtime-dir>/venv` works and has today's pins. One without a stamp is someone's own, and is kept. */
export function hasVenv(runtimeDir: string): boolean {
  if (!existsSync(venvPython(runtimeDir))) return false;
  // An upgrade of the system can turn `python3` into a version that the venv has no packages for.
  const version = /^python3\.\d+$/.exec(basename(realpathSync(venvPython(runtimeDir))))?.[0];
  if (version && !existsSync(join(runtimeDir, "venv", "lib", version))) return false;
  const stamp = join(runtimeDir, "venv", pinsStamp);
  return !existsSync(stamp) || readFileSync(stamp, "utf8") === readFileSync(pinsFile, "utf8");
}

function hasFontCache(folder: string): boolean {
  if (!existsSync(folder)) return false;
  const files = readdirSync(folder);
  const lists = files.filter((name) => /^fontlist-.*\.json$/.test(name));
  const font = findCjkFont();
  if (lists.length === 0) return files.includes(noMatplotlib);
  return !font || lists.some((name) => readFileSync(join(folder, name), "utf8").includes(basename(font)));
}

/** Marks the font cache of an interpreter that has no matplotlib. */
export const noMatplotlib = "no-matplotlib";
