import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect } from "vitest";
import { python } from "../entrances/tools/support.js";

/** Runs a file of Python tests with the other projects' clients, and with no variable but these. */
export async function expectPytest(file: URL, env: Record<string, string>): Promise<void> {
  const args = ["-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", fileURLToPath(file)];
  const { exitCode, all } = await execa(python, args, { env, extendEnv: false, reject: false, all: true });
  expect(exitCode, all).toBe(0);
}
