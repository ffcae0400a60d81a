import { StringDecoder } from "node:string_decoder";
import type { Outcome, Step, Stream } from "../../supervisor/protocol.js";
import type { RunEvent } from "../contract/result.js";
import type { Job, RunPlan } from "./plan.js";
import type { Program } from "./program.js";
import { toStepLimits } from "./resolve.js";
import type { Runner } from "./runner.js";
import type { Sandbox } from "./sandbox.js";

/** Has the supervisor run the program as a step, and passes its output on to a caller who listens. */
export async function supervise(runner: Runner, sandbox: Sandbox, plan: RunPlan, program: Program): Promise<Outcome> {
  const { call, signal } = plan.active;
  plan.summary.state = "running";
  call.onEvent?.({ type: "started", id: plan.id });
  const onOutput = call.onEvent && asText(call.onEvent);
  const outcome = await sandbox.step(stepOf(plan, program), { stdin: plan.request.stdin, signal, onOutput });
  // A sandbox that could not even start may mean that the host has changed. If so, that is the answer.
  if (outcome.status === "sandbox_error" && outcome.wallMs === null) await runner.recheck();
  return outcome;
}

export function stepOf({ limits }: Job, { argv, script, takesNotes, env, cwd }: Program): Omit<Step, "stream"> {
  return { argv, script, takesNotes, env, cwd, limits: toStepLimits(limits), last: true };
}

function asText(onEvent: (event: RunEvent) => void): (stream: Stream, bytes: Uint8Array) => void {
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  return (stream, bytes) => {
    const text = decoders[stream].write(Buffer.from(bytes));
    if (text) onEvent({ type: stream, text });
  };
}
