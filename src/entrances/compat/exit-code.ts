import { constants } from "node:os";
import type { RunResult } from "../../contract/result.js";

/** One number for how a run ended, as Python's subprocess gives it: minus the number of a signal. Only `ok` gives 0. */
export function exitCodeOf({ status, exit_code, signal }: Pick<RunResult, "status" | "exit_code" | "signal">): number {
  if (status === "ok") return 0;
  return exit_code || -(constants.signals[signal as NodeJS.Signals] ?? constants.signals.SIGKILL);
}
