import type { RunResult } from "./result.js";

type Ending = Pick<RunResult, "status" | "exit_code" | "signal" | "isolation">;

// In the order of their numbers. Not from node:os, since a client may run on another system, or in a browser.
const linuxSignals = `HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT
  CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS`.split(/\s+/);
const macSignals = `HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG
  STOP TSTP CONT CHLD TTIN TTOU IO XCPU XFSZ VTALRM PROF WINCH INFO USR1 USR2`.split(/\s+/);

/** One number for how a run ended, as a shell gives it: 128 plus the number of a signal. Only `ok` gives 0. */
export function exitCodeOf(ending: Ending): number {
  if (ending.status === "timeout") return 124;
  const code = returnCodeOf(ending);
  return code < 0 ? 128 - code : code;
}

/** The same as Python's subprocess gives it: minus the number of a signal, which is SIGKILL unless it is known. */
export function returnCodeOf({ status, exit_code, signal, isolation }: Ending): number {
  if (status === "ok") return 0;
  if (status === "compile_error") return 1;
  const signals = isolation.backend === "seatbelt" ? macSignals : linuxSignals;
  return exit_code || -(signals.indexOf(signal?.replace(/^SIG/, "") ?? "") + 1 || 9);
}
