import { exitCodeOf } from "../../src/contract/exit-code.js";
import type { RunResult } from "../../src/contract/result.js";
import { ServiceError } from "./errors.js";
import type { CommandOptions, CommandResult, Program } from "./types.js";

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
    exitCode: exitCodeOf(result),
    stdout,
    stderr: `${stderr}${separator}fumehood: ${message}\n`,
  };
}
