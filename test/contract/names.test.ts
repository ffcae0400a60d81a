import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkName, checkNames, nameProblem } from "../../src/contract/names.js";
import { tempDir } from "../support/temp.js";

const seeded = { seed: 20_240, numRuns: 2000 };
const piece = fc.constantFrom("a", "b", ".", "..", "/", "/", "\\", "\0", " ", "é", "売上", "\ud800", "x".repeat(200));
const hostileName = fc.array(piece, { maxLength: 8 }).map((pieces) => pieces.join(""));
const plainName = fc.array(fc.constantFrom("a", "b", "a b"), { minLength: 1, maxLength: 3 }).map((p) => p.join("/"));

describe("one name", () => {
  test.each(["a.csv", "data/2024 Q1/売上.csv", "-rf", ".env", "..a", "a..", "x".repeat(255), "📈.png", "a\\b"])(
    "accepts %j",
    (name) => expect(checkName(name)).toBe(name),
  );

  test.each([
    ["", /empty/],
    ["../a", /inside the workspace/],
    ["./../a", /inside the workspace/],
    ["a/../../b", /inside the workspace/],
    ["/etc/passwd", /absolute/],
    [".//etc/passwd", /absolute/],
    ["a//b", /empty or "\." part/],
    ["a/", /empty or "\." part/],
    [".", /empty or "\." part/],
    ["a\0b", /NUL/],
    ["\ud800", /Unicode/],
    ["売".repeat(86), /255 bytes/],
    [`${"a/".repeat(64)}a`, /64 folders/],
    [`${"x".repeat(250)}/`.repeat(5), /1024 bytes/],
  ])("refuses %j and says why", (name, reason) => {
    expect(() => checkName(name, "inputs[3].name")).toThrow(
      expect.objectContaining({ field: "inputs[3].name", message: expect.stringMatching(reason) }),
    );
  });

  test("drops a leading ./", () => expect(checkName("./a/b")).toBe("a/b"));

  test("an accepted name stays inside its folder, and is the only spelling of its path", () => {
    const accepted = fc.sample(hostileName, seeded).filter((name) => nameProblem(name) === null);
    expect(accepted.length).toBeGreaterThan(100);
    for (const name of accepted) {
      expect(resolve("/workspace", name)).toBe(`/workspace/${name}`);
      expect(Buffer.from(name).toString()).toBe(name);
      expect(name).not.toContain("\0");
    }
  });

  test("a refusal stays short however long the name", () => {
    expect(() => checkName("x".repeat(1e6))).toThrow(/^.{1,200}$/);
  });
});

test("a set of names is accepted exactly when the file system can hold them all", () => {
  const root = tempDir();
  let trial = 0;
  const fits = (names) => {
    const folder = join(root, String(trial++));
    try {
      for (const name of names) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), name, { flag: "wx" });
      }
      return names.every((name) => readFileSync(join(folder, name), "utf8") === relative(folder, join(folder, name)));
    } catch {
      return false;
    }
  };
  fc.assert(
    fc.property(fc.array(plainName, { maxLength: 4 }), (names) => {
      if (fits(names)) expect(() => checkNames(names)).not.toThrow();
      else expect(() => checkNames(names)).toThrow(/twice|both a file and a folder/);
    }),
    { ...seeded, numRuns: 200 },
  );
});
