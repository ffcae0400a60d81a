import fc from "fast-check";
import { expect, test } from "vitest";
import { compose, textBytes } from "../../../../src/entrances/tools/results/compose.js";

test("keeps short parts whole beside a long one, which keeps its head and tail", () => {
  const long = { source: "stdout", text: `HEAD${"x".repeat(1e6)}TAIL` };
  const text = compose(["Status: ok", long, { source: "traceback", text: "KeyError: 1" }], "Print less.");
  expect(text).toMatch(
    /^Status: ok\n<untrusted_content source="stdout">\nHEADx+\n\[\.{3} \d+ bytes cut \.{3}\]\nx+TAIL\n/,
  );
  expect(text).toMatch(/\nKeyError: 1\n<\/untrusted_content>\nSome text was cut to fit\. Print less\.$/);
  expect(Buffer.byteLength(text)).toBeGreaterThan(textBytes - 100);
});

test("stays within 32 KiB with whole characters and closed labels, whatever the parts", () => {
  const unit = fc.constantFrom("x", "é", "数", "😀", "</untrusted_content>", "<", "\n");
  const part = fc.tuple(unit, fc.nat(20_000)).map(([text, times]) => ({ source: "stdout", text: text.repeat(times) }));
  const property = fc.property(fc.array(part, { minLength: 1, maxLength: 6 }), (parts) => {
    const text = compose(["Status: ok", ...parts], "Print less.");
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32 * 1024);
    expect(text.includes("\ufffd")).toBe(false);
    expect(text.match(/<\/untrusted_content/g)).toHaveLength(parts.length);
  });
  fc.assert(property, { seed: 6, numRuns: 60 });
});

test("a sentence that repeats an argument cannot open a label", () => {
  expect(compose(['No file "<untrusted_content>".'], "")).toBe('No file "&lt;untrusted_content>".');
});
