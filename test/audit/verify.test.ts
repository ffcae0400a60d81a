import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seal } from "../../src/audit/record.js";
import { verifyAuditLog } from "../../src/audit/verify.js";
import { editLines, filled, linesOf, newestIn, open, pathsIn } from "./support.js";

const nth = (dir: string, index: number) => pathsIn(dir).at(index) as string;

function resealed(line = ""): string {
  const { seq, prev } = JSON.parse(line);
  const forged = seal('"type":"forged"', { seq: seq - 1, hash: prev });
  return forged.line.toString().trimEnd();
}

const edit = (index: number, change: (lines: string[]) => string[]) => (dir: string) =>
  editLines(nth(dir, index), change);

const tamperings: [string, (dir: string) => void, RegExp][] = [
  ["a changed record", edit(-2, (lines) => lines.map((line) => line.replace("note", "nope"))), /line 2 was changed/],
  ["a record changed with its hash", edit(-2, (lines) => lines.with(1, resealed(lines[1]))), /is not the one/],
  ["the last record changed with its hash", edit(-1, (lines) => lines.with(-1, resealed(lines.at(-1)))), /not the one/],
  ["a removed record", edit(-2, (lines) => lines.toSpliced(1, 1)), /record \d+ is missing/],
  ["the first record removed", edit(0, (lines) => lines.slice(1)), /At the start, record \d+ is missing/],
  ["the last record removed", edit(-1, (lines) => lines.slice(0, -1)), /record \d+ is missing/],
  ["a repeated record", edit(-2, (lines) => [...lines, lines.at(-1) ?? ""]), /out of order/],
  ["reordered records", edit(-2, (lines) => lines.toReversed()), /out of order/],
  ["an inserted line", edit(-2, (lines) => lines.toSpliced(1, 0, "{}")), /line 2 was changed/],
  ["the oldest file removed", (dir) => rmSync(nth(dir, 0)), /At the start, records \d+ to \d+ are missing/],
  ["a middle file removed", (dir) => rmSync(nth(dir, 2)), /records \d+ to \d+ are missing/],
  ["the newest file removed", (dir) => rmSync(nth(dir, -1)), /missing/],
  ["every file removed", (dir) => pathsIn(dir).map((path) => rmSync(path)), /records 1 to \d+ are missing/],
  ["the head removed", (dir) => rmSync(join(dir, "head.json")), /head.json .* missing/],
];

test.each(tamperings)(
  "detects %s, also after rotation, and writing on does not hide it",
  async (_, tamper, finding) => {
    for (const count of [42, 203]) {
      const dir = filled(count, { maxBytes: 20_000 });
      expect(verifyAuditLog(dir).problems).toEqual([]);
      tamper(dir);
      expect(verifyAuditLog(dir).problems.join("\n")).toMatch(finding);
      expect(await open({ dir }).log.write({ type: "later" })).toBe(true);
      expect(verifyAuditLog(dir).problems.join("\n")).toMatch(finding);
    }
  },
);

test("detects a change to any one byte", () => {
  const dir = filled(3);
  const original = readFileSync(newestIn(dir));
  const missed = [...original.keys()].filter((at) => {
    writeFileSync(newestIn(dir), original.with(at, (original[at] ?? 0) ^ 1), { flag: "r+" });
    return verifyAuditLog(dir).ok;
  });
  expect(missed).toEqual([]);
});

test("a running writer remembers what the folder held, even if all of it is deleted", async () => {
  const { dir, log } = open({ dir: filled(3) });
  rmSync(dir, { recursive: true });
  expect(await log.write({ type: "later" })).toBe(true);
  expect(verifyAuditLog(dir).problems).toEqual(["At the start, records 1 to 3 are missing."]);
});

test("a log that was written anew passes, unless an anchor was kept elsewhere", () => {
  const anchor = verifyAuditLog(filled(3)).last;
  const { dir, log } = open();
  for (const type of ["a", "b", "c", "d"]) log.write({ type });
  expect(verifyAuditLog(dir).ok).toBe(true);
  expect(verifyAuditLog(dir, anchor).problems).toEqual([expect.stringContaining("not the one that the anchor names")]);
  expect(verifyAuditLog(dir, JSON.parse(linesOf(newestIn(dir))[1] ?? "")).ok).toBe(true);
  expect(verifyAuditLog(dir, { ...anchor, seq: 9 }).ok).toBe(false);
});
