import type { Outcome } from "../../supervisor/protocol.js";
import type { Limits } from "../contract/limits.js";
import type { RunResult } from "../contract/result.js";
import type { Collected } from "./collect.js";
import { explainOutcome } from "./message.js";
import { readNotes } from "./notes.js";
import { toText } from "./output-text.js";

export interface RunFacts extends Omit<RunResult["isolation"], "warm"> {
  id: string;
  limits: Limits;
  queueMs: number;
}

export function toResult(outcome: Outcome, facts: RunFacts, collected?: Collected): RunResult {
  const [stdout, stderr] = [toText(outcome.stdout), toText(outcome.stderr)];
  const notes = readNotes(outcome.notes, outcome.status !== "ok");
  const round = (ms: number | null): number | null => (ms === null ? null : Math.round(ms));
  return {
    id: facts.id,
    status: outcome.status,
    exit_code: outcome.exit?.code ?? null,
    signal: outcome.exit?.signal ?? null,
    message: explainOutcome(outcome, facts.limits, notes.exception),
    stdout: stdout.text,
    stderr: stderr.text,
    truncated: { stdout: stdout.dropped, stderr: stderr.dropped },
    ...notes,
    artifacts: collected?.artifacts ?? [],
    skipped_artifacts: collected?.skipped_artifacts ?? [],
    usage: {
      queue_ms: Math.round(facts.queueMs),
      wall_ms: round(outcome.wallMs),
      cpu_ms: round(outcome.cpuMs),
      peak_memory_bytes: outcome.peakMemoryBytes,
    },
    isolation: { backend: facts.backend, warm: outcome.warm, memory: facts.memory },
  };
}
