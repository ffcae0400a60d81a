import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DiskWatch, judgeDisk } from "../../../supervisor/macos/disk.js";
import { tempDir } from "../../support/temp.js";

const MiB = 2 ** 20;
const limits = { diskBytes: MiB, files: 10 };

test("counts the blocks of nested files, and follows no link", async () => {
  const [root, outside] = [tempDir(), tempDir()];
  const watch = new DiskWatch([root], [], limits);
  writeFileSync(`${outside}/big`, Buffer.alloc(2 * MiB, 1));
  symlinkSync(outside, `${root}/link`);
  writeFileSync(`${root}/sparse`, "");
  truncateSync(`${root}/sparse`, 100 * MiB);
  expect(await watch.scan()).toBe("free");
  mkdirSync(`${root}/é`);
  writeFileSync(`${root}/é/a`, Buffer.alloc(MiB, 1));
  expect(await watch.scan()).toBe("full");
  writeFileSync(`${root}/b`, Buffer.alloc(MiB, 1));
  await expect.poll(() => watch.latest()).toBe("over");
});

test.each([
  ["others' writes to a roomy volume", false, 9000, 8000, "free"],
  ["a loss of space while a folder is hidden", true, 9000, 8000, "over"],
  ["a hidden folder alone", true, 9000, 9000, "free"],
  ["a loss of space that leaves the volume nearly full", false, 2000, 1000, "over"],
  ["a volume that was nearly full already", false, 500, 500, "free"],
])("judges %s", (_, hidden, before, now, verdict) => {
  expect(judgeDisk([{ bytes: 0, files: 1, hidden }], { before: before * MiB, now: now * MiB }, limits)).toBe(verdict);
});
