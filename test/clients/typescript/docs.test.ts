import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, it, onTestFinished } from "vitest";
import { packageRoot } from "../../../src/package.js";
import { cleanEnv, startService, tempDir } from "../../support/index.js";

async function runExamples(name: string) {
  const service = await startService();
  onTestFinished(service.close);
  const cwd = tempDir();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(packageRoot, join(cwd, "node_modules/fumehood"));
  const page = readFileSync(join(packageRoot, "docs", name), "utf8");
  writeFileSync(join(cwd, "all.mjs"), [...page.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code).join("\n"));
  const env = { ...cleanEnv(), FUMEHOOD_URL: service.url, FUMEHOOD_STATE_DIR: join(cwd, "state") };
  const { stdout } = await execa(process.execPath, ["all.mjs"], { cwd, env, extendEnv: false });
  return { stdout, cwd };
}

it("runs the example of docs/functions.md", async () => {
  expect((await runExamples("functions.md")).stdout).toBe("42");
});

it("runs the examples of docs/client.md", async () => {
  const { stdout, cwd } = await runExamples("client.md");
  expect(stdout).toBe("ok done\n\none\ntwo\nok\nfirst\n\n42\n");
  expect(readFileSync(join(cwd, "total.csv"), "utf8")).toContain("units,7");
});
