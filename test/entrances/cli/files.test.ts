import { linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readInputs, saveFile } from "../../../src/entrances/cli/files.js";
import { tempDir } from "../../support/temp.js";

const bytes = Buffer.from("new");

test.each([
  ["symbolic", symlinkSync],
  ["hard", linkSync],
])("replaces a %s link, and leaves what it led to alone", (_, link) => {
  const [out, outside] = [tempDir(), join(tempDir(), "precious")];
  writeFileSync(outside, "old");
  link(outside, join(out, "a"));
  expect(readFileSync(saveFile(out, { name: "a", bytes }), "utf8")).toBe("new");
  expect(readFileSync(outside, "utf8")).toBe("old");
});

test("writes nothing through a dangling link, a linked folder or a name that climbs", () => {
  const [out, outside] = [tempDir(), tempDir()];
  symlinkSync(outside, join(out, "linked"));
  symlinkSync(join(outside, "absent"), join(out, "dangling"));
  saveFile(out, { name: "dangling", bytes });
  expect(() => saveFile(out, { name: "linked/deep/a", bytes })).toThrow(/linked is a link/);
  expect(() => saveFile(join(outside, "sub"), { name: "../a", bytes })).toThrow(/inside the workspace/);
  expect(readdirSync(outside)).toEqual([]);
});

test("reads a folder's files beneath its name, without its links", () => {
  const folder = join(tempDir(), "data");
  mkdirSync(join(folder, "q1"), { recursive: true });
  writeFileSync(join(folder, "q1", "a.csv"), bytes);
  symlinkSync(join(folder, "q1", "a.csv"), join(folder, "link"));
  expect(readInputs([`${folder}/`, join(folder, "link")])).toEqual([
    { name: "data/q1/a.csv", bytes },
    { name: "link", bytes },
  ]);
});
