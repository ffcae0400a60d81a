import type { RunResult } from "../contract/result.js";
import type { Core } from "./core.js";
import type { RunPlan } from "./plan.js";

/** Tells the console, the metrics and the audit log how a run ended. */
export async function record(core: Core, { active, summary, profile }: RunPlan, result: RunResult): Promise<RunResult> {
  Object.assign(summary, { state: "finished", status: result.status, wall_ms: result.usage.wall_ms });
  core.emit({ type: "run", profile: profile.name, result });
  const { id: _, artifacts, displays: _displays, ...outcome } = result;
  const files = artifacts.map(({ name, size, sha256 }) => ({ name, size, sha256 }));
  const event = { type: "run", ...active.subject, profile: profile.name, ...outcome, artifacts: files };
  // A refusal would tell the caller that nothing ran, and invite a second run. The next call is the one refused.
  if (!(await core.journal.write(event)))
    core.log.error({ ...active.subject, status: result.status }, "a result went unaudited");
  return result;
}
