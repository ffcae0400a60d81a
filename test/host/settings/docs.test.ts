import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { expect, test } from "vitest";
import { describeSettings } from "../../../src/host/settings/describe.js";
import { loadSettings } from "../../../src/host/settings/load.js";
import { packageRoot } from "../../../src/package.js";
import { tempDir } from "../../support/temp.js";

const page = readFileSync(join(packageRoot, "docs", "configuration.md"), "utf8");

test("the page's table is current (`node scripts/settings-table.js` rewrites it)", async () => {
  const script = join(packageRoot, "scripts", "settings-table.js");
  expect(page).toBe((await execaNode(script, ["--print"], { stripFinalNewline: false })).stdout);
  for (const { key } of describeSettings()) expect(page).toContain(`| \`${key}\` |`);
});

test("every setting is described", () => {
  expect(describeSettings().filter(({ description }) => description === "")).toEqual([]);
});

test("every config file on the page loads", () => {
  const examples = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
  expect(examples.length).toBeGreaterThan(2);
  const config = join(tempDir(), "example.yaml");
  for (const example of examples) {
    writeFileSync(config, example);
    expect(loadSettings({ config })).not.toEqual(loadSettings());
  }
});
