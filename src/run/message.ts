import type { Outcome } from "../../supervisor/protocol.js";
import { bounds, type Limits } from "../contract/limits.js";
import type { RunResult } from "../contract/result.js";
import { fileLimit } from "./resolve.js";

/** One sentence: the cause, the limit's value and what to try. It holds no text that the program made. */
export function explainOutcome(
  { status, exit, problem }: Outcome,
  limits: Limits,
  exception: RunResult["exception"],
): string | null {
  switch (status) {
    case "ok":
      return null;
    case "error":
      // A disk that was full only for a moment goes unseen, and the program's word cannot set a status.
      if (exception?.message.startsWith("[Errno 28]")) {
        return `The program failed, reporting a full disk; a folder holds ${limits.disk_mb} MB, so write less, or raise limits.disk_mb.`;
      }
      return `The program ${exit?.signal ? `was ended by ${exit.signal}` : `exited with code ${exit?.code}`}; see stderr for the cause.`;
    case "timeout":
      return `The program was killed at its time limit of ${limits.timeout_ms} ms; do less work, or raise limits.timeout_ms.`;
    case "cpu_limit":
      return `The program used more than its ${limits.cpu_ms} ms of CPU time; do less work, or raise limits.cpu_ms.`;
    case "memory_limit":
      return `The program used more than its ${limits.memory_mb} MB of memory (on Linux, files count); work in smaller pieces, or raise limits.memory_mb.`;
    case "disk_limit":
      return `The program filled a writable folder, which holds ${limits.disk_mb} MB and ${fileLimit(limits)} files; write less, or raise limits.disk_mb.`;
    case "output_limit":
      return `The program was killed after printing more than ${bounds.writtenBytes / 2 ** 20} MiB; print less, or write to a file.`;
    case "cancelled":
      return "The run was cancelled before it finished; run it again if it is still wanted.";
    case "sandbox_error":
      return `The sandbox failed (${problem}); this is not the program's fault, and it is safe to retry.`;
  }
}
