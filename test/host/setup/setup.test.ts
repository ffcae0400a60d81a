import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadSettings } from "../../../src/host/settings/load.js";
import { findCjkFont } from "../../../src/host/setup/host.js";
import { providePython } from "../../../src/host/setup/python.js";
import { currentRuntime, hasVenv, pinsFile, pinsStamp, venvPython } from "../../../src/host/setup/ready.js";
import { type Runtime, readRuntime } from "../../../src/host/setup/runtime.js";
import { stackPackages } from "../../../src/host/setup/stack.js";
import { startStuck } from "../../store/support.js";
import { fumehood, tempDir } from "../../support/index.js";
import { runtimeEnv } from "../../support/service.js";

const installed = readRuntime(loadSettings({ env: runtimeEnv }).runtime_dir) as Runtime;
const font = findCjkFont();

// Without the font, set-up would turn to this host's package manager.
test.skipIf(!font)(
  "two set-ups at once, after an interrupted one and under umask 077, leave one readable runtime",
  async () => {
    const dir = tempDir();
    mkdirSync(join(dir, "venv.99999999.partial"));
    await (await startStuck("file", join(dir, ".lock.db"))).kill();
    const args = ["setup", "--runtime-dir", dir, "--python", installed.python];
    const umask = process.umask(0o077);
    const both = [fumehood(args), fumehood(args)];
    process.umask(umask);

    const results = await Promise.all(both);
    expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 0]);
    expect(results.filter(({ stderr }) => stderr.includes("font cache"))).toHaveLength(1);
    expect(readdirSync(dir).sort()).toEqual([".lock.db", "matplotlib", "runtime.json"]);
    expect(readRuntime(dir)).toMatchObject({ python: installed.python, source: "operator" });
    const list = join(dir, "matplotlib", `${readdirSync(join(dir, "matplotlib"))}`);
    expect(readFileSync(list, "utf8")).toContain(basename(`${font}`));
    expect([statSync(list).mode & 0o777, statSync(dirname(list)).mode & 0o777]).toEqual([0o644, 0o755]);

    expect(await fumehood([...args, "--quiet"])).toMatchObject({ exitCode: 0, stderr: "" });
    expect(currentRuntime(dir, undefined), "once the setting is gone").toBeNull();
    writeFileSync(list, "{}");
    expect(currentRuntime(dir, installed.python), "with a cache from before the font").toBeNull();
  },
);

test.skipIf(!font)("an interpreter that does not start is refused by the setting's name", async () => {
  const dir = tempDir();
  const { exitCode, stderr } = await fumehood(["setup", "--runtime-dir", dir, "--python", join(dir, "absent")]);
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/^fumehood: The setting python is .*absent, which is not a Python 3/);
  expect(readRuntime(dir)).toBeNull();
});

test("a venv is made anew when the pins change, or the system's Python becomes another version", () => {
  const dir = tempDir();
  mkdirSync(join(dir, "venv", "bin"), { recursive: true });
  mkdirSync(join(dir, "venv", "lib", "python3.11"), { recursive: true });
  writeFileSync(join(dir, "python3.11"), "");
  symlinkSync(join(dir, "python3.11"), venvPython(dir));
  writeFileSync(join(dir, "venv", pinsStamp), readFileSync(pinsFile));
  expect(hasVenv(dir)).toBe(true);

  writeFileSync(join(dir, "venv", pinsStamp), "numpy==1.0\n");
  expect(hasVenv(dir)).toBe(false);

  writeFileSync(join(dir, "venv", pinsStamp), readFileSync(pinsFile));
  writeFileSync(join(dir, "python3.12"), "");
  rmSync(venvPython(dir));
  symlinkSync(join(dir, "python3.12"), venvPython(dir));
  expect(hasVenv(dir)).toBe(false);
});

test.skipIf(installed.source !== "venv")(
  "with no index in reach, it says so and keeps the venv that works",
  async () => {
    const runtimeDir = tempDir();
    symlinkSync(dirname(dirname(installed.python)), join(runtimeDir, "venv"));
    const before = process.env;
    process.env = { ...before, PIP_NO_INDEX: "1", PIP_FIND_LINKS: runtimeDir };
    onTestFinished(() => {
      process.env = before;
    });
    const said: string[] = [];

    const { source } = await providePython(undefined, {
      runtimeDir,
      apt: false,
      force: true,
      say: (line) => said.push(line),
    });
    expect(source).toBe("venv");
    expect(said.join("\n")).toMatch(/could not be installed from PyPI.*Keeping the environment/s);
    expect(readdirSync(runtimeDir)).toEqual(["venv"]);
    expect(existsSync(installed.python)).toBe(true);
  },
);

test("every package of the stack is pinned, and every pin is exact", () => {
  const pins = readFileSync(pinsFile, "utf8")
    .split("\n")
    .filter((line) => /^\w/.test(line));
  expect(pins.filter((pin) => !/^[\w-]+==[\d.]+(post\d+)?( ;|$)/.test(pin))).toEqual([]);
  expect(pins.map((pin) => pin.split("==")[0])).toEqual(expect.arrayContaining(stackPackages));
});
