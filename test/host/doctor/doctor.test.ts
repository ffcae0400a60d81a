import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { judge } from "../../../src/host/doctor/judge.js";
import type { Observation } from "../../../src/host/doctor/observation.js";
import { render } from "../../../src/host/doctor/render.js";
import { loadSettings } from "../../../src/host/settings/load.js";
import { fumehood, tempDir } from "../../support/index.js";
import { runtimeEnv } from "../../support/service.js";
import { healthy } from "./support.js";

test("tries each profile, names its interpreter, counts secrets without showing them, and leaves the state alone", async () => {
  const stateDir = tempDir();
  const env = { SOME_API_TOKEN: "canary-value" };
  const { exitCode, stdout } = await fumehood(["doctor", "--json", "--state-dir", stateDir], { env });
  const report = JSON.parse(stdout);

  expect({ exitCode, ok: report.ok }).toEqual({ exitCode: 0, ok: true });
  for (const name of ["sandbox", "profile python", "profile node", "profile bash", "secrets"]) {
    expect(report.checks).toContainEqual(expect.objectContaining({ name, status: "ok" }));
  }
  const pandas = await execa(report.profiles.python.executable, [
    "-c",
    "import importlib.metadata as m; print(m.version('pandas'))",
  ]);
  expect(pandas.stdout).toBe(report.profiles.python.packages.pandas);
  expect(report.secret_variables).toBeGreaterThan(0);
  expect(stdout).not.toContain("canary-value");
  expect(readdirSync(stateDir)).toEqual([]);
});

test("fails a profile that cannot run its trial, and one that exposes credentials", async () => {
  const home = tempDir();
  mkdirSync(join(home, ".aws"));
  const profiles = {
    broken: { extends: "bash", executable: "/usr/bin/false" },
    leaky: { extends: "bash", executable: "bash", read_only: [join(home, ".aws")] },
  };
  writeFileSync(join(home, "config.json"), JSON.stringify({ profiles, warm: false }));
  const env = { HOME: home, FUMEHOOD_RUNTIME_DIR: loadSettings({ env: runtimeEnv }).runtime_dir };
  const { exitCode, stdout } = await fumehood(["doctor", "--config", join(home, "config.json")], { env });

  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/FAIL +profile broken +\/usr\/bin\/false .*failed a trial program/);
  expect(stdout).toMatch(/FAIL +secrets +profiles\.leaky\.read_only: .*\.aws/);
  expect(stdout).toMatch(/WARN +warm /);
});

test("before set-up it fails, claims no isolation, and names the command", async () => {
  const env = { FUMEHOOD_PYTHON: undefined };
  const { exitCode, stdout } = await fumehood(["doctor", "--json", "--runtime-dir", tempDir()], { env });
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, isolation: null });
  expect(JSON.parse(stdout).checks).toContainEqual(expect.objectContaining({ fix: "fumehood setup" }));
});

test("what would stop the service from starting is a failed check, not a crash", async () => {
  const { exitCode, stdout } = await fumehood(["doctor", "--json", "--python", join(tempDir(), "absent")]);
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout).checks[0]).toMatchObject({ status: "fail", detail: expect.stringContaining("absent") });
});

test("on macOS it says that Seatbelt has not yet run on a Mac", () => {
  const seen = {
    settings: { warm: true, cgroups: true, runtime_dir: "/none" },
    facts: { ...healthy, platform: "darwin", systemd: false },
    state: {
      problem: null,
      backend: "seatbelt",
      cgroups: { version: null, reason: "only Linux has cgroups" },
      warm: { enabled: false, reason: "only Linux has the warm path" },
      overlay: { enabled: false, reason: "only a warm sandbox can mount an overlay" },
    },
    backends: {},
    profiles: [],
    exposures: [],
  };
  expect(render(judge(seen as unknown as Observation))).toMatch(/WARN +seatbelt +.*has not yet run on a Mac/);
});
