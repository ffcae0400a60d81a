import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import type { Interpreter } from "./interpreter.js";
import { pinsFile, pinsStamp } from "./ready.js";
import type { Context } from "./types.js";

/** An operator's own pip settings may name an index, but may not send the packages elsewhere. */
export const pipEnv = { PIP_USER: "0", PIP_TARGET: undefined, PIP_PREFIX: undefined, PIP_NO_INPUT: "1" };

/**
 * Makes `<runtime-dir>/venv` beside the old one and moves it into place, so a venv that exists is whole.
 * Returns null, or pip's last words when it could not get the packages.
 */
export async function makeVenv(base: Interpreter, { runtimeDir, say }: Context): Promise<string | null> {
  const venv = join(runtimeDir, "venv");
  const draft = join(runtimeDir, `venv.${process.pid}.partial`);
  const python = join(draft, "bin", "python");
  try {
    say(`Making a Python ${base.version} environment in ${venv}…`);
    await execa(base.path, ["-I", "-m", "venv", "--prompt", "fumehood", draft]);
    const problem = await download(python, say);
    if (problem !== null) return problem;
    say("Byte-compiling, since a sandbox cannot write its own cache…");
    // Some packages carry files that are broken on purpose, for their own tests.
    await execa(python, ["-I", "-m", "compileall", "-qq", "-j0", "-x", "/tests/", join(draft, "lib")], {
      reject: false,
    });
    repointScripts(draft, draft, venv);
    writeFileSync(join(draft, pinsStamp), readFileSync(pinsFile));
    // Were set-up interrupted after the move, the new matplotlib would otherwise be left with the old one's cache.
    rmSync(join(runtimeDir, "matplotlib"), { recursive: true, force: true });
    if (existsSync(venv)) renameSync(venv, `${draft}.old`);
    renameSync(draft, venv);
    return null;
  } finally {
    for (const folder of [draft, `${draft}.old`]) rmSync(folder, { recursive: true, force: true });
  }
}

async function download(python: string, say: Context["say"]): Promise<string | null> {
  const options = ["--only-binary=:all:", "--no-deps", "--no-compile", "--retries=2", "--disable-pip-version-check"];
  const pip = execa(python, ["-I", "-u", "-m", "pip", "install", ...options, "-r", pinsFile], {
    env: pipEnv,
    stdin: "ignore",
    reject: false,
  });
  for await (const line of pip) {
    const name = /^Collecting (\S+)/.exec(line)?.[1];
    if (name) say(`  ${name}`);
    if (line.startsWith("Installing collected")) say("Unpacking…");
  }
  const { failed, stderr, shortMessage } = await pip;
  return failed ? stderr.trim().split("\n").slice(-3).join("\n") || String(shortMessage) : null;
}

/** Scripts name their venv's folder in their first line. */
export function repointScripts(venv: string, from: string, to: string): void {
  const scripts = readdirSync(join(venv, "bin"), { withFileTypes: true }).filter((entry) => entry.isFile());
  for (const file of [...scripts.map(({ name }) => join(venv, "bin", name)), join(venv, "pyvenv.cfg")]) {
    const text = readFileSync(file, "utf8");
    if (text.includes(from) && !text.includes("\0")) writeFileSync(file, text.split(from).join(to));
  }
}
