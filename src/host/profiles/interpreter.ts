import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { packageRoot } from "../../package.js";
import { findProgram } from "../setup/host.js";

export interface Interpreter {
  executable: string;
  version: string | null;
  packages: Record<string, string>;
  /** The host paths that it needs. */
  paths: string[];
  /** Those of its packages that nobody asked for by name. */
  dependencies?: string[];
  /** More folders for the PATH. */
  commands?: string[];
  nodeModules?: string;
}

const INSTALLATION_MARKS = ["conda-meta", "include/node", "INSTALL_RECEIPT.json", "libexec/gcc"];

const descriptionSchema = z.object({
  executable: z.string(),
  version: z.string(),
  prefixes: z.array(z.string()),
  packages: z.record(z.string(), z.string()),
  found: z.array(z.string()),
});

/** Asks an operator's interpreter, on the host, what it is. A Python also byte-compiles the kit for its version. */
export async function inspectInterpreter(command: string, language: string, kit: string): Promise<Interpreter> {
  const found = findProgram(command);
  if (!found) throw new Error(`"${command}" is not an executable file, or is not on the PATH.`);
  if (language !== "python") return inspectOther(found);
  const { executable, version, packages, prefixes } = await inspectPython(found, { compile: kit });
  const folders = prefixes.filter((prefix) => prefix !== "/").flatMap((prefix) => [prefix, realpathSync(prefix)]);
  return { executable, version, packages, paths: [...folders, ...linkChain(executable)] };
}

/** Runs a Python to describe itself. It may also byte-compile a folder, and say which of some modules it has `found`. */
export async function inspectPython(
  file: string,
  { compile = "", find = [] }: { compile?: string; find?: string[] },
): Promise<z.infer<typeof descriptionSchema>> {
  // -I leaves out the user's own site-packages, which a sandbox does not see either.
  const args = ["-I", "-B", join(packageRoot, "profiles", "python", "describe.py"), compile, ...find];
  const { stdout, stderr, failed } = await execa(file, args, { reject: false, stdin: "ignore", timeout: 60_000 });
  if (failed) throw new Error(`${file} did not run as Python 3.10 or newer: ${stderr.split("\n").at(-1)}`);
  return descriptionSchema.parse(JSON.parse(stdout.split("\n").at(-1) ?? ""));
}

async function inspectOther(file: string): Promise<Interpreter> {
  const executable = isUnderSystem(file) ? file : realpathSync(file);
  const version = file === process.execPath ? process.version : await askVersion(executable);
  const number = /\d+(\.\d+)+/.exec(version)?.[0] ?? null;
  return { executable, version: number, packages: {}, paths: installationOf(file, executable) };
}

/** The paths that a program needs. Only a folder that is plainly one installation is shown whole: not that of ~/bin. */
export function installationOf(file: string, executable = file): string[] {
  const prefixes = [file, realpathSync(file)]
    .filter((path) => basename(dirname(path)) === "bin")
    .map((path) => dirname(dirname(path)))
    .filter((prefix) => INSTALLATION_MARKS.some((mark) => existsSync(join(prefix, mark))));
  return [...prefixes, ...linkChain(executable)];
}

async function askVersion(file: string): Promise<string> {
  const { all } = await execa(file, ["--version"], { reject: false, all: true, stdin: "ignore", timeout: 10_000 });
  return all ?? "";
}

const isUnderSystem = (file: string): boolean => /^\/(usr|bin)\//.test(file);

/** A link works inside only if every step to its file is there. */
function linkChain(file: string): string[] {
  if (!lstatSync(file).isSymbolicLink()) return [file];
  return [file, ...linkChain(resolve(realpathSync(dirname(file)), readlinkSync(file)))];
}
