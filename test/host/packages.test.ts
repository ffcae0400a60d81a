import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, expect, test } from "vitest";
import { loadSettings } from "../../src/host/settings/load.js";
import { readRuntime } from "../../src/host/setup/runtime.js";
import { callerOf } from "../support/callers.js";
import { fumehood, makeDir, removeDir, startService } from "../support/index.js";
import { runtimeEnv } from "../support/service.js";

const dir = makeDir();
const [runtime_dir, wheels] = [join(dir, "runtime"), join(dir, "wheels")];
const installed = readRuntime(loadSettings({ env: runtimeEnv }).runtime_dir);
for (const folder of [runtime_dir, wheels]) mkdirSync(folder);
symlinkSync(installed.fontCacheDir, join(runtime_dir, "matplotlib"));
writeFileSync(join(runtime_dir, "runtime.json"), JSON.stringify({ ...installed, source: "operator" }));

const MAKE_WHEELS = `import zipfile
for name, version, needs in [("greet", "1.0", "helper"), ("greet", "2.0", "helper"), ("helper", "1.0", "numpy"), ("other", "1.0", "numpy")]:
    with zipfile.ZipFile(f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", f"import {needs}\\ndef main(): print('{name} {version}')")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\nRequires-Dist: {needs}\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\\n{name} = {name}:main\\n")
        wheel.writestr(f"{info}/RECORD", "")`;
await execa(installed.python, ["-c", MAKE_WHEELS], { cwd: wheels });

const service = await startService({ runtime_dir });
afterAll(() => service.close().then(() => removeDir(dir)));
const caller = callerOf(service, null);
const env = {
  FUMEHOOD_RUNTIME_DIR: runtime_dir,
  PIP_NO_INDEX: "1",
  PIP_FIND_LINKS: wheels,
  npm_config_offline: "true",
};
const packages = (...args: string[]) => fumehood(["packages", ...args], { env });
const printed = async (request: object | string) => (await caller.run(request)).body.stdout;
const described = async () => (await service.call("GET", "/tools")).body[0].description;

test("a running service takes added packages, and loses no run or variable", { timeout: 180_000 }, async () => {
  const live = await caller.session({ live: true });
  await live.run({ code: "x = 1" });
  let isAdding = true;
  const meanwhile = (async () => {
    while (isAdding) expect(await printed("sleep 0.5; echo on")).toBe("on\n");
  })();
  writeFileSync(join(dir, "requirements.txt"), Buffer.from("\ufeff# Ours\r\n\r\nGreet==1.0  # pinned\r\n", "utf16le"));
  expect(await packages("add", "-r", join(dir, "requirements.txt"))).toMatchObject({ exitCode: 0 });
  expect(await printed({ code: "import greet, pandas; greet.main()" })).toBe("greet 1.0\n");
  expect((await live.run({ code: "import greet; x" })).body).toMatchObject({ result: "1", variables: { lost: [] } });
  expect(await packages("add", "other")).toMatchObject({ exitCode: 0 });
  expect(await printed("greet; other; python -c 'import greet' && pytest --version >/dev/null && echo all")).toBe(
    "greet 1.0\nother 1.0\nall\n",
  );
  isAdding = false;
  await meanwhile;
  expect(await described()).toMatch(/greet.*pandas/);
  expect(await described()).not.toMatch(/helper|kiwisolver/);
  const listed = JSON.parse((await packages("list", "--json")).stdout);
  expect(listed).toContainEqual({ name: "greet", version: "1.0", source: "added" });
  expect(listed).toContainEqual({ name: "helper", version: "1.0", source: "dependency" });

  const state = () => [
    readFileSync(join(runtime_dir, "packages.json"), "utf8"),
    readdirSync(join(runtime_dir, "packages")),
  ];
  const before = state();
  expect(await packages("add", "greet==2.0", "absent")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("absent"),
  });
  expect(await packages("remove", "pandas")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("was not added"),
  });
  expect(state()).toEqual(before);

  expect(await packages("remove", "greet")).toMatchObject({ exitCode: 0 });
  await expect.poll(described).not.toContain("greet");
  expect(await printed("for m in greet helper other numpy; do python -c \"import $m; print('$m')\"; done")).toBe(
    "other\nnumpy\n",
  );
});

test("set-up installs them again for an interpreter that has changed", { timeout: 120_000 }, async () => {
  const file = join(runtime_dir, "packages.json");
  const record = JSON.parse(readFileSync(file, "utf8"));
  record.profiles.python.base = "an older Python";
  writeFileSync(file, JSON.stringify(record));
  expect(await printed({ code: "import other; other.main()" })).toBe("");
  expect(await fumehood(["setup", "--python", installed.python], { env })).toMatchObject({ exitCode: 0 });
  expect(await printed({ code: "import other; other.main()" })).toBe("other 1.0\n");
});

test("Node can require and import what was added", async () => {
  const source = join(dir, "answer");
  mkdirSync(source);
  writeFileSync(join(source, "package.json"), '{"name": "answer", "version": "1.2.3"}');
  writeFileSync(join(source, "index.js"), "module.exports = 42");
  expect(await packages("add", source, "--profile", "node")).toMatchObject({ exitCode: 0 });
  for (const code of ["console.log(require('answer'))", "import n from 'answer'; console.log(n)"])
    expect(await printed({ language: "node", code })).toBe("42\n");
  expect(await printed("node -p \"require('answer')\"")).toBe("42\n");
  expect((await packages("list", "--profile", "node")).stdout).toMatch(/^answer +1\.2\.3 +added$/);
  expect(await packages("remove", "answer", "--profile", "node")).toMatchObject({ exitCode: 0 });
  expect(await printed({ language: "node", code: "console.log(require('answer'))" })).toBe("");
});
