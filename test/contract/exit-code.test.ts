import { constants } from "node:os";
import { expect, test } from "vitest";
import { exitCodeOf, returnCodeOf } from "../../src/contract/exit-code.js";

const ending = (status, exit_code, signal = null, backend = "bwrap") => ({
  status,
  exit_code,
  signal,
  isolation: { backend },
});

test.each([
  [ending("ok", 0), 0, 0],
  [ending("error", 3), 3, 3],
  [ending("error", null, "SIGUSR1"), 138, -10],
  [ending("error", null, "SIGUSR1", "seatbelt"), 158, -30],
  [ending("timeout", null, "SIGKILL"), 124, -9],
  [ending("disk_limit", 0), 137, -9],
  [ending("cancelled", null), 137, -9],
])("%j is %i to a shell and %i to Python", (result, shell, python) => {
  expect([exitCodeOf(result), returnCodeOf(result)]).toEqual([shell, python]);
});

test("numbers every signal as this system does", () => {
  const backend = process.platform === "darwin" ? "seatbelt" : "bwrap";
  const signals = Object.entries(constants.signals).filter(([name]) => name !== "SIGIOT" && name !== "SIGPOLL");
  for (const [name, number] of signals) expect(returnCodeOf(ending("error", null, name, backend)), name).toBe(-number);
});
