import { statSync } from "node:fs";
import { execa } from "execa";
import { findProgram, isRoot } from "./host.js";
import { type StackPackage, stack, stackPackages, supportedMinors } from "./stack.js";

export interface Interpreter {
  /** As the interpreter itself reports it, so never a version manager's shim. */
  path: string;
  version: string;
  minor: number;
  makesVenvs: boolean;
  lacks: StackPackage[];
}

const report = `
import importlib.util, json, sys
found = [name for name in sys.argv[1:] if importlib.util.find_spec(name)]
print(json.dumps({"path": sys.executable, "version": sys.version_info[:3], "found": found}))`;

/** Asks an interpreter about itself. Null if it is not a working Python 3. */
export async function inspectPython(name: string): Promise<Interpreter | null> {
  const program = findProgram(name);
  if (!program) return null;
  try {
    const modules = ["venv", "ensurepip", ...Object.values(stack)];
    // -I leaves out the user's own site-packages, which a sandbox does not see either.
    const { stdout } = await execa(program, ["-I", "-c", report, ...modules], { stdin: "ignore", timeout: 60_000 });
    const { path, version, found } = JSON.parse(stdout);
    return {
      path,
      version: version.join("."),
      minor: version[1],
      makesVenvs: found.includes("venv") && found.includes("ensurepip"),
      lacks: stackPackages.filter((name) => !found.includes(stack[name])),
    };
  } catch {
    return null;
  }
}

/** The interpreter to make the venv from: the default `python3` where it will do. */
export async function findBasePython(): Promise<Interpreter | null> {
  const others = supportedMinors.toReversed().map((minor) => `python3.${minor}`);
  let withoutVenv: Interpreter | null = null;
  for (const name of ["python3", ...others]) {
    const python = await inspectPython(name);
    if (!python || !supportedMinors.includes(python.minor)) continue;
    // A root service runs its sandboxes as another user.
    if (isRoot() && (statSync(python.path).mode & 0o005) !== 0o005) continue;
    if (python.makesVenvs) return python;
    withoutVenv ??= python;
  }
  return withoutVenv;
}
