import { availableParallelism } from "node:os";
import type { RunSummary } from "../contract/admin.js";
import type { Call } from "../contract/call.js";
import { Refusal } from "../contract/errors.js";
import type { Limits } from "../contract/limits.js";
import type { RunResult } from "../contract/result.js";
import type { RunRequest } from "../contract/run-request.js";
import type { Profile } from "../host/profiles/types.js";
import type { ActiveCall } from "../policy/active-calls.js";
import { admit } from "../policy/admit.js";
import { type GateRequest, gate } from "../policy/gate.js";
import { forcesGitPush } from "../policy/shell/screen.js";
import type { Effect } from "../policy/types.js";
import type { Workspace } from "../sessions/types.js";
import type { Core } from "./core.js";
import { withInputs } from "./inputs.js";
import type { ResolvedInput, RunJob } from "./types.js";

const cores = availableParallelism();

interface Run {
  active: ActiveCall;
  summary: RunSummary;
  request: RunRequest;
  profile: Profile;
  limits: Limits;
}

/** The life of a run. */
export function execute(core: Core, request: RunRequest, call: Call): Promise<RunResult> {
  const runId = core.runner.newRunId();
  return admit(core, call, { kind: "run", session: request.session, runId }, async (active) => {
    const run = plan(core, active, runId, request);
    core.accounts.check(active);
    // Before the gate, so that shedding load is cheap. A run in a session may first have to wait for its turn.
    if (!active.session) core.runner.refuseIfBusy(run.limits, call.caller.id);
    await gate(core, active, gateRequestOf(run));
    const result = await inWorkspace(core, run, (workspace) =>
      withinBudget(core, run, (limits) =>
        withInputs(core, active, request.inputs, (inputs) => core.runner.run(jobOf(run, limits, inputs, workspace))),
      ).then((ended) => explainStop(ended, active.signal)),
    );
    return record(core, run, result);
  });
}

function plan(core: Core, active: ActiveCall, id: string, request: RunRequest): Run {
  const { profile, limits } = core.runner.resolve(request);
  active.run = {
    id,
    state: "waiting",
    status: null,
    profile: profile.name,
    caller: active.call.caller.id,
    session: active.session?.id ?? null,
    created_at: new Date().toISOString(),
    wall_ms: null,
  };
  return { active, summary: active.run, request, profile, limits };
}

function gateRequestOf({ active, request, profile, limits }: Run): GateRequest {
  const { code, command, args, env, cwd, stdin, inputs } = request;
  const language = command ? "bash" : profile.language;
  const run = { language, profile: profile.name, code, command, args, env, cwd, stdin, inputs, limits };
  const effects: Effect[] = [active.session ? "write" : "read"];
  if (fetches(request)) effects.push("network");
  if (forcesGitPush(run)) effects.push("mutate");
  return { operation: "execute", effects, run };
}

function fetches({ inputs }: RunRequest): boolean {
  return inputs.some((input) => "url" in input);
}

function inWorkspace(core: Core, { active, summary }: Run, start: (workspace?: Workspace) => Promise<RunResult>) {
  if (!active.session) return start();
  return core.store.inTurn(active.session.id, active.signal, (turn) => turn.run(summary.id, start));
}

/** Gives `start` the limits that keep the run within its budgets, and charges them for what it used. */
async function withinBudget(core: Core, run: Run, start: (limits: Partial<Limits>) => Promise<RunResult>) {
  const { active, limits, profile } = run;
  const wanted = { cpu_ms: limits.cpu_ms ?? limits.timeout_ms * cores, output_bytes: limits.output_bytes };
  const { allowance, settle } = await core.accounts.reserve(active, wanted);
  const lowered: Partial<Limits> = {};
  if (allowance.cpu_ms < wanted.cpu_ms) lowered.cpu_ms = Math.min(allowance.cpu_ms, profile.ceilings.cpu_ms);
  if (allowance.output_bytes < wanted.output_bytes) lowered.output_bytes = allowance.output_bytes;
  let result: RunResult | undefined;
  try {
    result = await start({ ...run.request.limits, ...lowered });
  } finally {
    // A request has gone out even if the run never starts, and a refund would make any number of them free.
    await settle(result, { refundable: !fetches(run.request) });
  }
  if (result.status !== "cpu_limit" || !lowered.cpu_ms) return result;
  const message = `The run used the ${lowered.cpu_ms} ms of CPU time that its budget had left; stop, and summarise for your user.`;
  await core.journal.write({ type: "budget", ...active.subject, message });
  return { ...result, message };
}

function jobOf(run: Run, limits: Partial<Limits>, inputs: ResolvedInput[], workspace: Workspace | undefined): RunJob {
  const { active, summary } = run;
  const { onEvent } = active.call;
  const { inputs: _unresolved, ...request } = run.request;
  summary.state = "queued";
  return {
    id: summary.id,
    caller: summary.caller,
    request: { ...request, limits, session: active.session?.id },
    inputs,
    workspace,
    signal: active.signal,
    stream: onEvent !== undefined,
    onEvent(event) {
      summary.state = "running";
      onEvent?.(event);
    },
  };
}

function explainStop(result: RunResult, { reason }: AbortSignal): RunResult {
  return result.status === "cancelled" && reason instanceof Refusal ? { ...result, message: reason.message } : result;
}

async function record(core: Core, { active, summary, profile }: Run, result: RunResult): Promise<RunResult> {
  Object.assign(summary, { state: "finished", status: result.status, wall_ms: result.usage.wall_ms });
  core.emit({ type: "run", profile: profile.name, result });
  const { id: _, artifacts, ...outcome } = result;
  const files = artifacts.map(({ name, size, sha256 }) => ({ name, size, sha256 }));
  const event = { type: "run", ...active.subject, profile: profile.name, ...outcome, artifacts: files };
  // A refusal would tell the caller that nothing ran, and invite a second run. The next call is the one refused.
  if (!(await core.journal.write(event)))
    core.log.error({ ...active.subject, status: result.status }, "a result went unaudited");
  return result;
}
