import { readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { newHolder } from "../../src/store/holder.js";
import { createLock } from "../../src/store/lock.js";
import { tempDir } from "../support/temp.js";
import { startFixture } from "./support.js";

const hold = new URL("fixtures/hold.mjs", import.meta.url);

function skipAhead(ms: number) {
  vi.setSystemTime(Date.now() + ms);
  onTestFinished(() => void vi.useRealTimers());
}

test("keeps others out while its holder lives, and passes to one of them when it is killed", async () => {
  const dir = join(tempDir(), "lock");
  const holder = startFixture(hold, dir);
  await holder.started;
  const [first, second] = [createLock(dir), createLock(dir)];
  expect(() => first.holding(() => {}, 20)).toThrow(/another process holds/);
  await holder.kill();
  expect([first.tryTake(), second.tryTake()]).toEqual(["abandoned", false]);
  first.release();
  expect(second.tryTake()).toBe("free");
});

test.runIf(process.platform === "linux")("is not taken from a live holder, however long it has been held", () => {
  const dir = join(tempDir(), "lock");
  createLock(dir).tryTake();
  skipAhead(3_600_000);
  expect(createLock(dir).tryTake()).toBe(false);
});

test.runIf(process.platform === "linux")("is taken from a holder whose pid now belongs to another process", () => {
  const dir = join(tempDir(), "lock");
  const [pid, , space] = newHolder().split(".");
  createLock(dir, `${pid}.1.${space}.00`).tryTake();
  expect(createLock(dir).tryTake()).toBe("abandoned");
});

test("is taken from a holder in another container only when its lease is over, and that holder finds out", () => {
  const dir = join(tempDir(), "lock");
  const foreign = createLock(dir, "7.7.elsewhere.00");
  foreign.tryTake();
  expect(createLock(dir).tryTake()).toBe(false);
  expect(foreign.renew()).toBe(true);
  skipAhead(11_000);
  expect(createLock(dir).tryTake()).toBe("abandoned");
  expect(foreign.renew()).toBe(false);
});

test("is released when the step throws", () => {
  const dir = join(tempDir(), "lock");
  expect(() => createLock(dir).holding(() => JSON.parse("{"))).toThrow(SyntaxError);
  expect(readdirSync(dir)).toEqual(["free"]);
});

test("mends itself when its file was deleted, or it could not be released", () => {
  const dir = join(tempDir(), "lock");
  const lock = createLock(dir);
  lock.holding(() => renameSync(dir, `${dir}-away`));
  renameSync(`${dir}-away`, dir);
  expect(lock.holding(() => "again")).toBe("again");
  rmSync(join(dir, "free"));
  expect(lock.holding(() => "again")).toBe("again");
});
