import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packageRoot } from "../../src/package.js";

test("docs/security.md lists every file that is trusted on Linux, and no other", () => {
  const page = readFileSync(join(packageRoot, "docs", "security.md"), "utf8");
  const table = page.split("## The trusted code on Linux")[1].split("\n## ")[0];
  let folder = "";
  const listed = [...table.matchAll(/`([\w./-]+(?:\/|\.ts|\.py))`/g)].flatMap(([, name]) => {
    if (!name.endsWith("/")) return folder + name;
    folder = name;
    return [];
  });
  const present = ["supervisor", "supervisor/init", "supervisor/linux", "bwrap", "gvisor"].flatMap((path) =>
    readdirSync(join(packageRoot, path)).flatMap((name) => (/^[a-z].*\.(ts|py)$/.test(name) ? `${path}/${name}` : [])),
  );
  expect(listed.sort()).toEqual(present.sort());
});
