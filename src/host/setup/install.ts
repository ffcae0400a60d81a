import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ExecaError, execa } from "execa";
import type { Interpreter } from "./interpreter.js";
import { providePython } from "./python.js";
import { noMatplotlib } from "./ready.js";
import { writeRuntime } from "./runtime.js";
import { type Context, SetupError } from "./types.js";

/**
 * Installs the Python environment and its font cache. The record comes last, so an interrupted set-up is done again.
 */
export async function installRuntime(requested: string | undefined, context: Context): Promise<void> {
  const { runtimeDir, say } = context;
  for (const name of readdirSync(runtimeDir).filter((name) => /^(venv|matplotlib)\.\d+\.partial/.test(name))) {
    rmSync(join(runtimeDir, name), { recursive: true, force: true, maxRetries: 5 });
  }
  try {
    const { python, source } = await providePython(requested, context);
    if (python.lacks.length > 0) say(`${python.path} lacks ${python.lacks.join(", ")}: programs cannot import that.`);
    await buildFontCache(python, context);
    writeRuntime(runtimeDir, { python: python.path, source, requested });
  } catch (error) {
    throw error instanceof ExecaError ? new SetupError(error.message) : error;
  }
}

async function buildFontCache(python: Interpreter, { runtimeDir, say }: Context): Promise<void> {
  const cache = join(runtimeDir, "matplotlib");
  const draft = `${cache}.${process.pid}.partial`;
  mkdirSync(draft);
  if (python.lacks.includes("matplotlib")) {
    writeFileSync(join(draft, noMatplotlib), "");
  } else {
    say("Building matplotlib's font cache…");
    // An empty home, so that the cache lists no font of this user's that a sandbox cannot open.
    const env = { HOME: draft, MPLCONFIGDIR: draft, PATH: "/usr/bin:/bin:/usr/sbin" };
    await execa(python.path, ["-I", "-c", "import matplotlib.font_manager"], { env, extendEnv: false });
    for (const name of readdirSync(draft).filter((name) => !/^fontlist-.*\.json$/.test(name))) {
      rmSync(join(draft, name), { recursive: true });
    }
  }
  rmSync(cache, { recursive: true, force: true });
  renameSync(draft, cache);
}
