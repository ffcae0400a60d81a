import { join } from "node:path";
import { execa, type Options } from "execa";
import type { SettingsInput } from "../../src/host/settings/settings.js";
import { packageRoot } from "../../src/package.js";
import { apiAt } from "./http.js";
import { runtimeEnv } from "./service.js";
import { makeDir, removeDir } from "./temp.js";

export const bin = join(packageRoot, "bin", "fumehood.js");

export type ServiceProcess = Awaited<ReturnType<typeof spawnService>>;

/** This process's variables, without the shell's own fumehood settings. */
export function cleanEnv(): NodeJS.ProcessEnv {
  const others = Object.entries(process.env).filter(([name]) => !name.startsWith("FUMEHOOD_"));
  return { ...Object.fromEntries(others), ...runtimeEnv };
}

/** Runs the bin. It resolves whatever the exit code. */
export function fumehood(args: string[], options: Pick<Options, "cwd" | "env" | "input" | "timeout"> = {}) {
  const env = { ...cleanEnv(), ...options.env };
  return execa(process.execPath, [bin, ...args], { ...options, env, extendEnv: false, reject: false });
}

/**
 * `fumehood serve` as a child process, on a free port. Its state directory is temporary unless `state_dir` is given.
 */
export async function spawnService(given: SettingsInput = {}, env: Record<string, string> = {}) {
  const stateDir = given.state_dir ?? makeDir();
  const settings = { port: 0, preload: [], operator_key: "operator-key-of-this-test", ...given, state_dir: stateDir };
  const flags = Object.entries(settings)
    .filter(([, value]) => value !== undefined)
    .map(
      ([key, value]) => `--${key.replaceAll("_", "-")}=${typeof value === "string" ? value : JSON.stringify(value)}`,
    );
  const child = fumehood(["serve", ...flags], { env });
  /** What it has written so far. */
  const output = { stdout: "", stderr: "" };
  child.stderr.on("data", (chunk) => {
    output.stderr += chunk;
  });
  const url = await new Promise<string>((resolve, reject) => {
    child.stdout.on("data", (chunk) => {
      output.stdout += chunk;
      const found = /listening on (\S+)\n/.exec(output.stdout)?.[1];
      if (found) resolve(found);
    });
    child.then(() => reject(new Error(`fumehood serve ended before it listened:\n${output.stderr}`)));
  });

  async function close(): Promise<void> {
    child.kill("SIGCONT");
    child.kill();
    await child;
    if (given.state_dir === undefined) removeDir(stateDir);
  }

  return { ...apiAt(url, given.api_keys?.[0]), child, output, stateDir, operatorKey: settings.operator_key, close };
}
