import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { afterAll, describe, expect, test } from "vitest";
import { makeDir, removeDir, startService } from "../support/index.js";

const programs = readFileSync(new URL("fixtures/programs.txt", import.meta.url), "utf8")
  .split(/^### /m)
  .slice(1)
  .map((section) => {
    const [name, options = "{}"] = section.slice(0, section.indexOf("\n")).split(" | ");
    return { name, code: section.slice(section.indexOf("\n") + 1), options: JSON.parse(options) };
  });

/** These set what an interpreter reads at start-up. */
const mustRunCold = ["hash seed", "time zone", "optimisation", "node options"];

const [warm, cold] = await Promise.all([startService(), startService({ warm: false })]);
const cache = makeDir();
afterAll(async () => {
  await Promise.all([warm.close(), cold.close()]);
  removeDir(cache);
});

const helper = { name: "helper.py", content: "NAME = 'helper'\ndef fail():\n    raise RuntimeError('inside')\n" };
const withoutFolders = (text) =>
  text.replace(/File "[^"]*\/(main|helper)\.py"|\S*\/main\.py/g, (path) => path.split("/").at(-1));

async function runPlain({ code, language = "python", inputs, env, args, stdin }) {
  const cwd = makeDir();
  const profile = warm.engine.profiles.get(language);
  const given = [...inputs, { name: profile.file, content: code }];
  for (const { name, content } of given) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  const result = await execa(profile.executable, [join(cwd, profile.file), ...args], {
    cwd,
    input: stdin,
    env: { ...profile.env, HOME: cache, MPLCONFIGDIR: join(warm.settings.runtime_dir, "matplotlib"), ...env },
    extendEnv: false,
    reject: false,
    stripFinalNewline: false,
  });
  const made = readdirSync(cwd, { recursive: true })
    .filter(
      (name) =>
        statSync(join(cwd, name)).isFile() && !given.some((file) => file.name === name) && !/^core\b/.test(name),
    )
    .sort();
  const artifacts = made.map((name) => ({
    name,
    sha256: createHash("sha256")
      .update(readFileSync(join(cwd, name)))
      .digest("hex"),
  }));
  removeDir(cwd);
  return { ...result, exit_code: result.exitCode ?? null, signal: result.signal ?? null, artifacts };
}

const behaviourOf = ({ stdout, stderr, exit_code, signal, artifacts }) => ({
  stdout: stdout.replace(/'\/[^']*\/kit\/python\/site', /, ""),
  stderr: withoutFolders(stderr),
  exit_code,
  signal,
  files: artifacts.map(({ name, sha256 }) => [name, sha256]),
});

test("there are at least 60 programs", () => expect(programs.length).toBeGreaterThanOrEqual(60));

describe("the plain interpreter, a cold sandbox and a warm one agree on", () => {
  test.each(programs)("$name", async ({ name, code, options }) => {
    const { result, ...fields } = options;
    const request = { code, args: ["one", "two words"], stdin: "first\r\nsecond\n", inputs: [helper], ...fields };
    const [plain, coldResult, warmResult] = await Promise.all([
      runPlain(request),
      cold.execute(request),
      warm.execute(request),
    ]);
    expect(behaviourOf(coldResult)).toEqual(behaviourOf(plain));
    expect(behaviourOf(warmResult)).toEqual(behaviourOf(plain));
    const notesOf = ({ result, exception }) => ({ result: result?.replace(/0x[\da-f]+/g, "0x") ?? null, exception });
    expect(notesOf(warmResult)).toEqual(notesOf(coldResult));
    if (result) expect(warmResult.result).toBe(result);
    expect(coldResult.isolation.warm).toBe(false);
    expect(warmResult.isolation.warm).toBe(warm.engine.state().warm.enabled && !mustRunCold.includes(name));
  });
});
