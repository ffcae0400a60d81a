import { expect, test, vi } from "vitest";
import { readEntries } from "../../src/audit/read.js";
import { filled, open } from "./support.js";

test("gives the last records across files, oldest first", async () => {
  const { log } = open({ dir: filled(150, { maxBytes: 50_000 }) });
  expect((await log.read()).map(({ n }) => n)).toEqual(Array.from({ length: 100 }, (_, index) => index + 51));
  expect(await log.read({ limit: 0 })).toEqual([]);
});

test("filters by a record's own fields, not by text that it quotes", async () => {
  const { log } = open();
  log.write({ type: "run", session: "ses_a", run: "run_1", code: Array(7).fill("語".repeat(2700)) });
  log.write({ type: "run", session: "ses_b", code: "ses_a" });
  log.write({ type: "decision", session: "ses_a", caller: "ci" });
  const found = async (filter: object) => (await log.read(filter)).map(({ seq }) => seq);
  expect(await found({ session: "ses_a" })).toEqual([1, 3]);
  expect(await found({ session: "ses_a", type: "run" })).toEqual([1]);
  expect(await found({ caller: "ci" })).toEqual([3]);
  expect(await found({ since: new Date(Date.now() + 1000) })).toEqual([]);
  expect(await found({ since: new Date(0), until: new Date() })).toEqual([1, 2, 3]);
});

test("follows the log through rotation, with each record once", async () => {
  const { dir, log } = open({ dir: filled(5), maxBytes: 40_000 });
  const seen: number[] = [];
  const following = (async () => {
    for await (const { record } of readEntries(dir, {}, { afterSeq: 3, follow: true })) {
      seen.push(record.seq);
      if (record.seq === 85) break;
    }
  })();
  for (const last of [45, 85]) {
    for (let n = 0; n < 40; n++) log.write({ type: "note" });
    await vi.waitFor(() => expect(seen.at(-1)).toBe(last), 10_000);
  }
  await following;
  expect(seen).toEqual(Array.from({ length: 82 }, (_, index) => index + 4));
});
