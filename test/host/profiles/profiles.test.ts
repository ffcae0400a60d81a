import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, expect, test } from "vitest";
import { descendantsOf } from "../../../conformance/processes.js";
import { makeDir, removeDir, startService } from "../../support/index.js";

const folder = makeDir();
chmodSync(folder, 0o755);
writeFileSync(join(folder, "table.txt"), "shared", { mode: 0o644 });
await execa("python3", ["-m", "venv", "--without-pip", join(folder, "venv")]);
const service = await startService({
  profiles: {
    lean: {
      extends: "python",
      executable: join(folder, "venv/bin/python"),
      env: { TEAM: "blue" },
      read_only: [join(folder, "table.txt")],
    },
    awk: {
      executable: "awk",
      args: ["-f"],
      file: "main.awk",
      limits: { timeout_ms: 4000 },
      ceilings: { memory_mb: 64 },
    },
  },
});
afterAll(() => service.close().finally(() => removeDir(folder)));

test("a profile that is never used starts no process", async () => {
  const { supervisorPid } = service.engine.state();
  const commands = descendantsOf(supervisorPid).map(({ args }) => args);
  expect(commands.filter((args) => args.includes(folder) || args.includes("wait.cjs"))).toEqual([]);
});

test("an operator's venv runs with its own packages, variables and paths", async () => {
  const code = `import os, sys\nprint(sys.prefix, os.environ["TEAM"], open("${folder}/table.txt").read())\nimport pandas`;
  const { stdout, exception } = await service.execute({ profile: "lean", code });
  expect([stdout, exception.type]).toEqual([`${folder}/venv blue shared\n`, "ModuleNotFoundError"]);
});

test("another profile does not see those paths", async () => {
  expect((await service.execute({ command: ["cat", `${folder}/table.txt`] })).exit_code).toBe(1);
});

test("any interpreter can be a profile, with limits of its own", async () => {
  expect((await service.execute({ profile: "awk", code: "{ print $1 * 2 }", stdin: "21\n" })).stdout).toBe("42\n");
  expect(service.engine.profiles.get("awk").limits).toMatchObject({ timeout_ms: 4000, memory_mb: 64 });
  const { status, body } = await service.call("POST", "/execute", {
    profile: "awk",
    code: "",
    limits: { memory_mb: 65 },
  });
  expect([status, body.error.message]).toEqual([400, "limits.memory_mb is 65; this host allows at most 64."]);
});

test("the listed package versions are the ones that a program imports", async () => {
  const { stdout } = await service.execute({
    code: "import numpy, pandas\nprint(numpy.__version__, pandas.__version__)",
  });
  const { numpy, pandas } = service.engine.profiles.get("python").info.packages;
  expect(stdout).toBe(`${numpy} ${pandas}\n`);
});

test.each([
  [{ r: { executable: "/no/such/R", file: "main.R" } }, "profiles.r.executable"],
  [{ r: { executable: "sh" } }, 'profiles.r needs "executable" and "file"'],
  [{ r: { extends: "ruby" } }, "profiles.r.extends"],
  [{ bash: { read_only: ["relative"] } }, "profiles.bash.read_only"],
  [{ bash: { limits: { memory_mb: 9000 } } }, "profiles.bash.limits.memory_mb"],
])("a bad profile stops start-up by name: %j", async (profiles, name) => {
  await expect(startService({ profiles, state_dir: join(folder, "state") })).rejects.toThrow(name);
});
