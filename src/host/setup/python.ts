import { isRoot } from "./host.js";
import { findBasePython, findPython, type Interpreter } from "./interpreter.js";
import { installCommand, packagesFor, pythonPackage } from "./packages.js";
import { hasVenv, venvPython } from "./ready.js";
import type { Runtime } from "./runtime.js";
import { supportedMinors } from "./stack.js";
import { installPackages, offeredByApt } from "./system.js";
import { type Context, SetupError } from "./types.js";
import { makeVenv } from "./venv.js";

export interface Provided {
  python: Interpreter;
  source: Runtime["source"];
}

const oldestMinor = Math.min(...supportedMinors);

/** The operator's interpreter if there is one; else a venv from PyPI; else the distribution's packages. */
export async function providePython(requested: string | undefined, context: Context): Promise<Provided> {
  if (requested !== undefined) return { python: await operatorPython(requested), source: "operator" };
  const { runtimeDir, force, say } = context;
  const present = await findPython(venvPython(runtimeDir));
  if (present && hasVenv(runtimeDir) && !force) return { python: present, source: "venv" };

  const problem = await makeVenv(await basePython(context), context);
  if (problem !== null) say(`The pinned packages could not be installed from PyPI:\n${problem}`);
  const venv = await findPython(venvPython(runtimeDir));
  if (venv && (problem === null || canReport(venv))) {
    if (problem !== null) say("Keeping the environment that was there.");
    return { python: venv, source: "venv" };
  }
  return { python: await distributionPython(context), source: "system" };
}

async function operatorPython(requested: string): Promise<Interpreter> {
  const python = await findPython(requested);
  if (python) return python;
  throw new SetupError(
    `The setting python is ${requested}, which is not a Python 3.${oldestMinor} or later that starts.`,
  );
}

async function basePython(context: Context): Promise<Interpreter> {
  const found = await findBasePython();
  if (found?.makesVenvs) return found;
  const packages = packagesFor(context.apt, [found ? "venv" : "python"]);
  const installed = (await installPackages(packages, context)) ? await findBasePython() : null;
  if (installed?.makesVenvs) return installed;
  const lack = found
    ? `${found.path} cannot make a venv`
    : `There is no Python 3.${oldestMinor} to 3.${Math.max(...supportedMinors)} on PATH`;
  throw lacking(`${lack}. Name an interpreter that has the packages with --python, or run this`, packages, context);
}

async function distributionPython(context: Context): Promise<Interpreter> {
  const { apt } = context;
  let python = await findPython("/usr/bin/python3");
  if (process.platform !== "linux" || !python) {
    throw new SetupError(
      "Try again when PyPI is in reach, or name an interpreter that has the packages with --python.",
    );
  }
  context.say("Using the distribution's packages instead. `fumehood setup --force` tries PyPI again.");
  const packages = python.lacks.map((name) => pythonPackage(apt, name));
  if (packages.length > 0 && (await installPackages(packages, context))) python = await findPython(python.path);
  if (python && canReport(python)) return python;
  // One unknown name would fail the whole command. With no lists fetched yet, none is known.
  const offered = apt ? await offeredByApt(packages) : [];
  const text = "The distribution's Python packages are not installed. Run this";
  throw lacking(text, offered.length > 0 ? offered : packages, context);
}

function canReport({ lacks }: Interpreter): boolean {
  return !lacks.some((name) => name === "numpy" || name === "pandas" || name === "matplotlib");
}

function lacking(text: string, packages: string[], { apt }: Context): SetupError {
  return new SetupError(`${text} and try again:\n  ${installCommand(apt, packages, isRoot())}`);
}
