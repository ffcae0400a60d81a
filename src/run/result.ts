import { emptyOutcome } from "../../supervisor/verdict.js";
import { Refusal } from "../contract/errors.js";
import type { RunResult } from "../contract/result.js";
import type { Collected } from "./collect.js";
import { explainOutcome } from "./message.js";
import { Notes } from "./notes.js";
import { toText } from "./output-text.js";
import type { RunPlan } from "./plan.js";
import type { Runner } from "./runner.js";
import type { Supervised } from "./supervise.js";

export function cancelledResult(runner: Runner, plan: RunPlan): RunResult {
  return toResult(runner, plan, {
    ...emptyOutcome("cancelled"),
    notes: new Notes(),
    artifacts: [],
    skipped_artifacts: [],
  });
}

export function toResult({ isolation }: Runner, plan: RunPlan, outcome: Supervised & Collected): RunResult {
  const { reason } = plan.active.signal;
  const stop = outcome.status === "cancelled" && reason instanceof Refusal ? reason.message : undefined;
  const [stdout, stderr] = [toText(outcome.stdout), toText(outcome.stderr)];
  const notes = outcome.notes.ending(outcome.status !== "ok");
  const round = (ms: number | null): number | null => (ms === null ? null : Math.round(ms));
  return {
    id: plan.id,
    status: outcome.status,
    exit_code: outcome.exit?.code ?? null,
    signal: outcome.exit?.signal ?? null,
    message: stop ?? explainOutcome(outcome, plan.limits, notes.exception),
    stdout: stdout.text,
    stderr: stderr.text,
    truncated: { stdout: stdout.dropped, stderr: stderr.dropped },
    ...notes,
    displays: outcome.notes.displays,
    variables: null,
    artifacts: outcome.artifacts,
    skipped_artifacts: outcome.skipped_artifacts,
    usage: {
      queue_ms: Math.round(plan.queueMs),
      wall_ms: round(outcome.wallMs),
      cpu_ms: round(outcome.cpuMs),
      peak_memory_bytes: outcome.peakMemoryBytes,
    },
    isolation: { backend: isolation.backend, warm: outcome.warm, memory: isolation.memory },
  };
}
