import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { fumehood, tempDir } from "../support/index.js";

const double = "import sys; print(2 * int(sys.stdin.read().split('\\n')[0]))";

function judge(files: Record<string, string | Buffer>, flags: string[] = [], options = {}) {
  const dir = tempDir();
  for (const [name, content] of Object.entries({ "a.py": double, ...files })) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return fumehood(
    ["judge", join(dir, Object.keys(files).find((name) => name.endsWith(".rs")) ?? "a.py"), dir, ...flags],
    options,
  );
}

test("prints a row for each case in the order of their numbers, and fails if one does", async () => {
  const { exitCode, stdout } = await judge({
    "10.in": "x",
    "10.out": "",
    "2.in": "2",
    "2.ans": "5",
    "more/1.in": "1",
    "more/1.out": "2",
  });
  expect(stdout).toMatch(
    /^CASE.*\n2 +wrong_answer.*line 1\.\n10 +error.*ValueError.*\nmore\/1 +ok.*\n1 of 3 passed\.$/m,
  );
  expect(exitCode).toBe(1);
});

test("takes cases as editors save them", async () => {
  const files = {
    "1.in": "\ufeff1\r\n",
    "1.out": "\ufeff2\r\n",
    "2.IN": "2",
    "2.OUT": Buffer.from("\ufeff4\r\n", "utf16le"),
    "._1.in": "\0",
  };
  const { exitCode, stdout } = await judge(files, ["--compare", "exact", "--json"]);
  expect(JSON.parse(stdout).cases).toMatchObject([
    { name: "1", status: "ok" },
    { name: "2", status: "ok" },
  ]);
  expect(exitCode).toBe(0);
});

test.each([
  [{}, [], "holds no case"],
  [{ "1.in": "" }, [], "has no 1.out or 1.ans"],
  [{ "1.in": "", "1.out": "", "2.out": "" }, [], "2.in is missing"],
  [{ "1.in": "", "1.out": "" }, ["--compare", "near"], "--compare"],
])("names the mistake in %j %j", async (files, flags, cause) => {
  expect(await judge(files, flags)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(cause) });
});

test.skipIf(existsSync("/usr/bin/rustc"))("names the command that installs a missing compiler", async () => {
  const env = { PATH: "/usr/bin:/bin", RUSTUP_HOME: "/nonexistent" };
  const { exitCode, stderr } = await judge({ "a.rs": "", "1.in": "", "1.out": "" }, [], { env });
  expect([exitCode, stderr]).toEqual([125, expect.stringMatching(/no compiler for rust.*install.* rustc/)]);
});
