import type { Cause, Exit, JobLimits, Outcome } from "./protocol.js";
import type { Usage } from "./sandbox.js";

export function findBreach(usage: Usage, limits: JobLimits): Cause | null {
  if (usage.outOfMemory) return "memory_limit";
  if (limits.cpuMs !== null && usage.cpuMs !== null && usage.cpuMs > limits.cpuMs) return "cpu_limit";
  return usage.disk === "over" ? "disk_limit" : null;
}

/** Nothing that the program wrote takes part: only the first cause, the wait status, and the disk as measured. */
export function decideStatus(cause: Cause | null, exit: Exit | null, diskFilled: boolean): Outcome["status"] {
  if (cause) return cause;
  if (!exit) return "sandbox_error";
  if (exit.code === 0) return "ok";
  return diskFilled ? "disk_limit" : "error";
}

/** The outcome of a run of which nothing was seen. */
export function emptyOutcome(status: Outcome["status"], problem: string | null = null): Outcome {
  const none = new Uint8Array();
  const silence = { head: none, tail: none, dropped: 0 };
  const usage = { wallMs: null, cpuMs: null, peakMemoryBytes: null };
  return {
    status,
    problem,
    exit: null,
    stdout: silence,
    stderr: silence,
    notes: none,
    warm: false,
    workspace: null,
    ...usage,
  };
}
