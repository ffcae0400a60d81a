import { expect, test } from "vitest";
import { createMatcher } from "../../../../src/entrances/tools/search/matcher.js";

const search = (pattern: string, text: string) => ({
  pattern,
  ignoreCase: false,
  files: [{ name: "a", bytes: Buffer.from(text) }],
  most: 10,
});
const call = { caller: { id: "ada" } };
const endless = search("^(a+)+$", `${"a".repeat(60)}!`);

test("stops a regular expression and a glob that backtrack without end", async () => {
  const matcher = createMatcher(200);
  const glob = { glob: `${"*a".repeat(25)}b`, names: ["a".repeat(200)] };
  await expect(matcher.grep(endless, call)).rejects.toThrow(/pattern was stopped after 0.2 s/);
  await expect(matcher.glob(glob, "glob", call)).rejects.toThrow(/glob was stopped after 0.2 s/);
});

test("cancelling frees the workers for the next search", async () => {
  const matcher = createMatcher(600_000);
  const cancelled = [1, 2, 3].map(() => matcher.grep(endless, { ...call, signal: AbortSignal.timeout(200) }));
  const next = matcher.grep(search("b$", "a\r\nb\r\n"), call);
  expect((await Promise.allSettled(cancelled)).map(({ status }) => status)).toEqual(Array(3).fill("rejected"));
  expect(await next).toEqual([{ name: "a", line: 2, text: "b" }]);
});

test("shows the part of a long line that matched", async () => {
  const [found] = await createMatcher().grep(
    search("\\p{Script=Han}", `${"x".repeat(9000)}数${"y".repeat(9000)}`),
    call,
  );
  expect(found?.text).toBe(`...${"x".repeat(100)}数${"y".repeat(199)}...`);
});
