import type { RunResult } from "../../src/contract/result.js";
import { ServiceError } from "./errors.js";
import type { CommandOptions, CommandResult, Program } from "./types.js";

const sharedSignals = { HUP: 1, INT: 2, QUIT: 3, ILL: 4, TRAP: 5, ABRT: 6, FPE: 8, KILL: 9, SEGV: 11 };
const moreSharedSignals = { PIPE: 13, ALRM: 14, TERM: 15, XCPU: 24, XFSZ: 25, VTALRM: 26, PROF: 27 };
const signalNumbers: Record<RunResult["isolation"]["backend"], Record<string, number>> = {
  bwrap: { ...sharedSignals, ...moreSharedSignals, BUS: 7, USR1: 10, USR2: 12, SYS: 31 },
  seatbelt: { ...sharedSignals, ...moreSharedSignals, BUS: 10, USR1: 30, USR2: 31, SYS: 12 },
};

export function programFor(command: string | readonly string[], options: CommandOptions): Program {
  const { stdin, cwd, timeoutSeconds } = options;
  return {
    ...(typeof command === "string" ? { language: "bash", code: command } : { command: [...command] }),
    stdin,
    cwd,
    limits: timeoutSeconds === undefined ? undefined : { timeout_ms: Math.ceil(timeoutSeconds * 1000) },
  };
}

/** A result as a shell would report it. A harness sees no `status`, so a limit explains itself on stderr. */
export function toCommandResult(result: RunResult): CommandResult {
  const { status, stdout, stderr, message } = result;
  // Thrown, because a harness would score an exit code as the command's own failure.
  if (status === "sandbox_error") throw new ServiceError(message ?? "The sandbox failed.", { mayHaveRun: true });
  if (status === "ok" || status === "error") return { exitCode: exitCodeOf(result), stdout, stderr };
  const separator = stderr === "" || stderr.endsWith("\n") ? "" : "\n";
  return {
    exitCode: status === "timeout" ? 124 : exitCodeOf(result) || 137,
    stdout,
    stderr: `${stderr}${separator}fumehood: ${message}\n`,
  };
}

function exitCodeOf({ exit_code, signal, isolation }: RunResult): number {
  return exit_code ?? 128 + (signalNumbers[isolation.backend][(signal ?? "SIGKILL").replace(/^SIG/, "")] ?? 0);
}
