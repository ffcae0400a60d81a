import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openLedgers } from "../../src/store/ledger.js";
import { tempDir } from "../support/temp.js";
import { startFixture, tempDatabase } from "./support.js";

const spent = { runs: 3, cpu_ms: 12.5, output_bytes: 40, cost: 0.3 };
const open = async (dir: string) => openLedgers(await tempDatabase(dir), dir);

/** The files as version 0.1 wrote them, an hour ago. */
function writeOldFiles(dir = tempDir()): string {
  const text = `${JSON.stringify({ v: 1, since: new Date(Date.now() - 3_600_000).toISOString(), spent })}\n`;
  mkdirSync(join(dir, "spending", "ada.json.lock"), { recursive: true });
  for (const name of ["ada.json", "key%3A1a2b.json"]) writeFileSync(join(dir, "spending", name), text);
  return dir;
}

test("takes in the release's files whole, wherever it is killed on the way", async () => {
  let kills = 0;
  for (let finished = false; !finished; ) {
    const dir = writeOldFiles();
    const code = await startFixture(new URL("fixtures/migrate.mjs", import.meta.url), dir, String(kills + 1)).exited;
    expect([null, 0]).toContain(code);
    if (code === 0) finished = true;
    else kills += 1;
    const ledgerOf = await open(dir);
    expect([ledgerOf("ada").read(), ledgerOf("key:1a2b", 3700).read()]).toEqual([spent, spent]);
    expect(ledgerOf("ada", 3500).read().runs).toBe(0);
    expect(existsSync(join(dir, "spending"))).toBe(false);
  }
  expect(kills).toBe(6);
});

test("a file that was left behind does not undo later spending", async () => {
  const dir = writeOldFiles();
  await (await open(dir))("ada").update((before) => ({ ...before, runs: before.runs + 1 }));
  expect((await open(writeOldFiles(dir)))("ada").read()).toEqual({ ...spent, runs: 4 });
});

test("names a damaged file, and deletes none", async () => {
  const dir = writeOldFiles();
  writeFileSync(join(dir, "spending", "bob.json"), "");
  await expect(open(dir)).rejects.toThrow(/bob\.json is damaged/);
  expect(readdirSync(join(dir, "spending"))).toHaveLength(4);
});
