import { spawn, spawnSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { Watchdog } from "../../../supervisor/macos/watchdog.js";

function startMember(script: string) {
  const child = spawn(process.execPath, ["-e", script], { timeout: 50_000 });
  onTestFinished(() => void child.kill());
  return { pid: child.pid as number, footprintBytes: 0, threads: 1, reapedMs: 0 };
}

test("keeps the CPU time of a process that ended and that nobody waited for", async () => {
  const [idle, busy] = [startMember("setTimeout(() => {}, 50_000)"), startMember("for (;;);")];
  const watchdog = await Watchdog.start(idle.pid);
  await expect.poll(() => watchdog.sample([idle, busy]).then(() => watchdog.cpuMs)).toBeGreaterThan(0);
  const before = watchdog.cpuMs;
  await watchdog.sample([idle]);
  await watchdog.sample([idle]);
  expect(watchdog.cpuMs).toBeGreaterThanOrEqual(before);
  expect(watchdog.peakThreads).toBe(2);
});

test("counts memory that is compressed, and so not resident", async () => {
  const member = startMember("setTimeout(() => {}, 50_000)");
  const watchdog = await Watchdog.start(member.pid);
  await watchdog.sample([{ ...member, footprintBytes: 5e9 }]);
  expect(watchdog.peakBytes).toBe(5e9);
});

test("does not start on a process that it cannot see", async () => {
  await expect(Watchdog.start(spawnSync("true").pid)).rejects.toThrow("ps does not show");
});
