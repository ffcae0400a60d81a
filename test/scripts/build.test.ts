import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/package.js";
import { tempDir } from "../support/index.js";

test("compiles when a source changed or went, and at no other time", async () => {
  const root = tempDir();
  for (const file of ["scripts/build.js", "tsconfig.json"]) cpSync(join(packageRoot, file), join(root, file));
  writeFileSync(join(root, "package.json"), '{"type":"module"}');
  // A lock file that asks for nothing, so that the shared node_modules is only read.
  writeFileSync(join(root, "package-lock.json"), '{"packages":{}}');
  symlinkSync(join(packageRoot, "node_modules"), join(root, "node_modules"));
  for (const folder of ["bench", "console"]) mkdirSync(join(root, folder));
  writeFileSync(join(root, "bench", "kept.ts"), "export {};");
  writeFileSync(join(root, "console", "page.ts"), "export {};");
  writeFileSync(join(root, "console", "tsconfig.json"), '{"compilerOptions":{"noEmit":true}}');
  const [source, output] = [join(root, "bench", "a.ts"), join(root, "dist", "bench", "a.js")];
  const build = async () => (await execa(process.execPath, [join(root, "scripts", "build.js")], { all: true })).all;

  writeFileSync(source, "export const a: number = 1;");
  expect((await Promise.all([build(), build()])).join().match(/Compiling…/g), "of two at once").toHaveLength(1);
  expect(await build()).toBe("");

  writeFileSync(source, "export const a: number = 2;");
  await build();
  expect(readFileSync(output, "utf8")).toContain("a = 2");

  rmSync(source);
  await build();
  expect(existsSync(output)).toBe(false);
});
