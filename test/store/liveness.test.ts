import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openHolder } from "../../src/store/liveness.js";
import { tempDir } from "../support/temp.js";
import { startStuck } from "./support.js";

function open(dir: string) {
  const holder = openHolder(dir);
  onTestFinished(holder.close);
  return holder;
}

test("a stopped process is alive, a killed one is dead, and the next holder clears its file away", async () => {
  const dir = tempDir();
  const other = await startStuck("holder", dir);
  const id = other.lines[0] as string;
  const own = open(dir);
  expect(own.isAlive(id)).toBe(true);
  await other.kill();
  expect(own.isAlive(id)).toBe(false);
  const next = open(dir);
  expect(readdirSync(join(dir, "holders")).sort()).toEqual([own.id, next.id].sort());
});

test("holders in one process see each other, and looking does not cost them their locks", async () => {
  const dir = tempDir();
  const [first, second] = [open(dir), open(dir)];
  expect([first.isAlive(second.id), second.isAlive(first.id), first.isAlive(first.id)]).toEqual([true, true, true]);
  // A new process deletes the files that it finds unlocked.
  await startStuck("holder", dir);
  expect(second.isAlive(first.id)).toBe(true);
  first.close();
  expect(second.isAlive(first.id)).toBe(false);
});
