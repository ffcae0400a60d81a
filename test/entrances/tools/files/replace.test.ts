import fc from "fast-check";
import { expect, test } from "vitest";
import { replaceText } from "../../../../src/entrances/tools/files/replace.js";

const edit = (file: string, old_string: string, new_string: string, replace_all = false) =>
  replaceText(Buffer.from(file), { old_string, new_string, replace_all }).bytes.toString();

test("replaces what split and join would", () => {
  const text = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength });
  const property = fc.property(text(0, 20), text(1, 5), text(0, 20), (head, needle, tail) => {
    const file = head + needle + tail;
    expect(edit(file, needle, "$&", true)).toBe(file.split(needle).join("$&"));
  });
  fc.assert(property, { seed: 6, numRuns: 500 });
});

test("keeps a byte order mark, Windows line ends and bytes that are not UTF-8", () => {
  expect(edit("\ufeffa\r\nb\r\nc\r\n", "a\nb", "x\ny")).toBe("\ufeffx\r\ny\r\nc\r\n");
  const { bytes } = replaceText(Buffer.from([0xe9, 0x61]), { old_string: "a", new_string: "b" });
  expect([...bytes]).toEqual([0xe9, 0x62]);
});

test("says how to correct text that is absent or ambiguous", () => {
  expect(() => edit("a", "b", "c")).toThrow(/not in the file\. Read the file/);
  expect(() => edit("a a", "a", "c")).toThrow(/2 times.*replace_all/);
});

test("gets through a long needle that nearly matches everywhere", () => {
  expect(() => edit("a".repeat(4e6), `${"a".repeat(1e6)}b${"a".repeat(1e6)}`, "")).toThrow(/not in the file/);
});

test("refuses an edit that would multiply a file's size", () => {
  expect(() => edit("a".repeat(50_000), "a", "b".repeat(1e6), true)).toThrow(/up to 8 MiB/);
});
