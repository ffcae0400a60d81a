import fc from "fast-check";
import { expect, it } from "vitest";
import { highlight } from "../../console/highlight.js";

it("colours a program without changing a character of it", () => {
  const piece = fc.constantFrom('"', "'", '"""', "`", "\\", "\n", "#", "//", "/*", "*/", "if", "f(", " ", "1.5", "😀");
  const code = fc.array(piece, { maxLength: 30 }).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(code, fc.constantFrom("python", "node", "bash", "r", "constructor"), (text, language) => {
      const lines = highlight(text, language).map((tokens) => tokens.map((token) => token.text).join(""));
      expect(lines).toEqual(text.split("\n"));
    }),
    { seed: 1, numRuns: 500 },
  );
});

it("tells a comment from a # in a string, and follows a string over lines", () => {
  expect(highlight('"""a\n#b"""#c', "python")).toEqual([
    [{ kind: "string", text: '"""a' }],
    [
      { kind: "string", text: '#b"""' },
      { kind: "comment", text: "#c" },
    ],
  ]);
});
