import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fumehood, tempDir } from "../../support/index.js";

function folderWith(files) {
  const cwd = tempDir();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return cwd;
}

test("runs a file on its inputs, saves what it made, passes on its exit code, and leaves no state", async () => {
  const code =
    'import sys; open("out.txt", "w").write(open("in.txt").read().upper()); print(sys.argv[1:]); sys.exit(3)';
  const cwd = folderWith({ "job.py": code, "in.txt": "é" });
  const env = { TMPDIR: tempDir(), XDG_STATE_HOME: tempDir() };
  const run = await fumehood(["run", "job.py", "--input", "in.txt", "--out", "made", "--", "--flag"], { cwd, env });
  expect([run.exitCode, run.stdout]).toEqual([3, "['--flag']"]);
  expect(readFileSync(join(cwd, "made", "out.txt"), "utf8")).toBe("É");
  expect([readdirSync(env.TMPDIR), readdirSync(env.XDG_STATE_HOME)]).toEqual([[], []]);
});

test("takes the language from the extension, and prints the result as JSON", async () => {
  const cwd = folderWith({ "job.js": 'console.log(process.env.A, require("fs").readFileSync(0, "utf8"))' });
  const run = await fumehood(["run", "job.js", "--json", "--env", "A=b=c", "--stdin", "-"], { cwd, input: "in" });
  expect([run.exitCode, JSON.parse(run.stdout)]).toMatchObject([0, { stdout: "b=c in\n", isolation: { warm: false } }]);
});

test("exits with 124 at the timeout, and shows the end of output that was cut", async () => {
  const limits = ["--limit", "timeout_ms=1000", "--limit", "output_bytes=200"];
  const run = await fumehood(["run", "-", ...limits], { input: "#!/bin/bash\nseq 1000; sleep 50" });
  expect([run.exitCode, run.stderr]).toEqual([124, expect.stringContaining("timeout")]);
  expect(run.stdout).toMatch(/^1\n2\n.*\n999\n1000$/s);
});

test("shows output that is only a little over its limit whole, and once", async () => {
  const run = await fumehood(["run", "-", "--limit", "output_bytes=250"], { input: "#!/bin/sh\nseq 100" });
  expect(run.stdout.split("\n").map(Number)).toEqual(Array.from({ length: 100 }, (_, n) => n + 1));
});

test("at Ctrl-C cancels the run, cleans up and exits with 130", async () => {
  const env = { TMPDIR: tempDir() };
  const child = fumehood(["run", "-", "--language", "bash"], { input: "echo started; sleep 50", env });
  await once(child.stdout, "data");
  child.kill("SIGINT");
  expect([(await child).exitCode, readdirSync(env.TMPDIR)]).toEqual([130, []]);
});

test("refuses at once what needs approval, since nobody can give it", async () => {
  const run = await fumehood(["run", "-", "--confirm-patterns", "deploy", "--mode", "ask"], {
    input: "print('deploy')",
  });
  expect([run.exitCode, run.stderr]).toEqual([125, expect.stringMatching(/always-confirm.*needs approval/)]);
});

test.each([
  [["missing.py"], 2, /^fumehood: Cannot read missing.py: no such file or directory\.$/],
  [["job.rb"], 2, /--language or --profile/],
  [["job.py", "--limit", "timeout=1"], 125, /nearest is timeout_ms/],
])("says what is wrong with %j", async (args, exitCode, message) => {
  const run = await fumehood(["run", ...args], { cwd: folderWith({ "job.rb": "", "job.py": "" }) });
  expect([run.exitCode, run.stderr]).toEqual([exitCode, expect.stringMatching(message)]);
});
