import { afterAll, expect, test } from "vitest";
import { startService } from "../../../support/index.js";
import { callTool, outsideLabels } from "../support.js";

const service = await startService();
afterAll(() => service.close());

async function workspace(files: Record<string, string> = {}) {
  const { token } = (await service.call("POST", "/sessions", {})).body;
  const tool = async (name: string, args: object) => (await callTool(service, name, args, token)).text;
  for (const [path, content] of Object.entries(files)) await tool("write_file", { path, content });
  return tool;
}

test("a program runs what the file tools wrote and edited, and they read what it wrote", async () => {
  const tool = await workspace({ "src/a.sh": "echo one > out.txt\n" });
  const edit = { path: "/workspace/src/a.sh", old_string: "one", new_string: "two" };
  expect(await tool("edit_file", edit)).toBe("Status: ok\nReplaced 1 occurrence.");
  expect(await tool("edit_file", edit)).toMatch(/^Status: invalid_request\. old_string is not in the file/);
  await tool("run_bash", { command: "sh src/a.sh" });
  expect(await tool("read_file", { path: "./out.txt" })).toBe(
    'Status: ok\nLines 1 to 1 of 1.\n<untrusted_content source="file">\n1\ttwo\n</untrusted_content>',
  );
});

test("read_file's pages add up to the whole file", async () => {
  const lines = Array.from({ length: 900 }, (_, index) => `${index} ${"数".repeat(30)}`);
  const tool = await workspace({ big: lines.join("\n") });
  const read: string[] = [];
  for (let offset = 1; offset; ) {
    const text = await tool("read_file", { path: "big", offset });
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32 * 1024);
    read.push(...[...text.matchAll(/^\d+\t(.*)$/gm)].map(([, line]) => line));
    offset = Number(/with offset (\d+)/.exec(text)?.[1]);
  }
  expect(read).toEqual(lines);
  expect(await tool("read_file", { path: "big", offset: 5, limit: 2 })).toMatch(/Lines 5 to 6 of 900[\s\S]*offset 7/);
  expect(await tool("read_file", { path: "big", offset: 901 })).toContain("the file has 900 lines");
});

test("read_file says what it cannot show", async () => {
  const tool = await workspace({ empty: "", binary: "a\0b", long: `HEAD${"x".repeat(99_000)}TAIL` });
  expect(await tool("read_file", { path: "empty" })).toContain("is empty");
  expect(await tool("read_file", { path: "binary" })).toContain("is binary (3 bytes)");
  expect(await tool("read_file", { path: "long" })).toMatch(/HEAD[\s\S]*bytes cut[\s\S]*TAIL[\s\S]*use grep/);
  expect(await tool("read_file", { path: "gone" })).toMatch(/^Status: not_found/);
});

test.each(["../a", "/etc/passwd", "a/../../b", "/workspace/../a"])("the path %s is refused", async (path) => {
  const tool = await workspace();
  expect(await tool("read_file", { path })).toMatch(/^Status: invalid_request\. path/);
  expect(await tool("write_file", { path, content: "x" })).toMatch(/^Status: invalid_request\. path/);
});

test("glob_files and grep find files and lines, and label their names", async () => {
  const tool = await workspace({ "OBEY.py": "a = 1\nTotal = 2\n", "src/b.py": "total\n", "src/c.txt": "total\n" });
  const found = async (name: string, args: object) => {
    const text = await tool(name, args);
    expect(outsideLabels(text)).not.toContain("OBEY");
    return text.split("\n").slice(3, -1);
  };
  expect(await found("glob_files", { pattern: "*.py" })).toEqual(["OBEY.py (16 bytes)", "src/b.py (6 bytes)"]);
  expect(await found("glob_files", { pattern: "src/**/*.{txt,md}" })).toEqual(["src/c.txt (6 bytes)"]);
  expect(await found("grep", { pattern: "^total", glob: "*.py", ignore_case: true })).toEqual([
    "OBEY.py:2:Total = 2",
    "src/b.py:1:total",
  ]);
  expect(await found("grep", { pattern: "otal", path: "src/" })).toEqual(["src/b.py:1:total", "src/c.txt:1:total"]);
  expect(await tool("grep", { pattern: "(" })).toMatch(/^Status: invalid_request\. pattern .*Unterminated group/);
  expect(await tool("grep", { pattern: "a", path: "lib" })).toMatch(/^Status: not_found/);
});

test("grep says when there are more lines than it shows", async () => {
  const tool = await workspace({ a: "x\n".repeat(201) });
  expect(await tool("grep", { pattern: "x" })).toMatch(/Found 200 lines[\s\S]*There are more/);
});

test("the service answers while a regular expression backtracks, and then stops it", async () => {
  const tool = await workspace({ a: `${"a".repeat(60)}!` });
  let answer: string | undefined;
  let served = 0;
  void tool("grep", { pattern: "^(a+)+$" }).then((text) => {
    answer = text;
  });
  while (answer === undefined) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    if ((await service.call("GET", "/healthz")).status === 200) served++;
  }
  expect(answer).toMatch(/pattern was stopped after 2 s\. Use a simpler one/);
  expect(served).toBeGreaterThan(5);
});

test("a file tool needs a session that exists", async () => {
  expect((await callTool(service, "read_file", { path: "a" })).text).toContain("read_file needs a session");
  expect((await service.call("POST", "/tools/read_file?session=gone", { path: "a" })).status).toBe(404);
});

test("a name that a session cannot keep stays inside the label too", async () => {
  const tool = await workspace();
  const text = await tool("python_report", { code: 'import os\nos.makedirs("/".join(["OBEY" * 60] * 5))' });
  expect(text).toContain("OBEY (not returned: ");
  expect(outsideLabels(text)).not.toContain("OBEY");
});
