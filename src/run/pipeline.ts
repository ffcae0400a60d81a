import { StringDecoder } from "node:string_decoder";
import type { Job, Outcome } from "../../supervisor/protocol.js";
import { emptyOutcome } from "../../supervisor/verdict.js";
import type { RunResult } from "../contract/result.js";
import type { Host } from "../host/host.js";
import type { Line } from "../policy/line.js";
import { collect } from "./collect.js";
import { planContents } from "./contents.js";
import { describeJob } from "./job.js";
import { resolveRequest } from "./resolve.js";
import { toResult } from "./result.js";
import { RunDirectory } from "./stage.js";
import type { Supervisor } from "./supervisor.js";
import type { RunJob } from "./types.js";

const RELEASE_DELAY_MS = 2;

export interface Pipeline {
  host: Host;
  queue: Line;
  supervisor: Supervisor;
  mayRunWarm: boolean;
}

/** The life of a run: admit, stage, supervise, collect. */
export async function runJob(job: RunJob, { host, queue, supervisor, mayRunWarm }: Pipeline): Promise<RunResult> {
  const { profile, limits } = resolveRequest(job.request, host.profiles);
  const directory = new RunDirectory(`${host.instance.runs}/${job.id}`);
  const layout = host.platform.layoutOf(directory.path, host.kit);
  const contents = await planContents(job, profile, limits, layout);
  const arrivedAt = performance.now();
  using place = await queue
    .enter({ caller: job.caller, weight: limits.memory_mb, signal: job.signal })
    .catch((error) => {
      if (!job.signal?.aborted) throw error;
      return null;
    });
  const memory = host.instance.cgroups ? "cgroup" : "watchdog";
  const facts = {
    id: job.id,
    limits,
    queueMs: performance.now() - arrivedAt,
    backend: host.platform.backend,
    memory,
  } as const;
  if (!place) return toResult(emptyOutcome("cancelled"), facts);

  try {
    await directory.stage(job, contents);
    job.onEvent?.({ type: "started", id: job.id });
    const plan = { profile, limits, contents, directory: directory.path, layout, mayRunWarm };
    const outcome = await supervise(describeJob(job, plan), job, supervisor);
    // A sandbox error is safe to retry, so it changes no session.
    if (!outcome.workspace || outcome.status === "sandbox_error") return toResult(outcome, facts);
    if (outcome.workspaceEmpty && !job.workspace) return toResult(outcome, facts);
    return await collect(outcome.workspace, contents, limits, job.workspace).then(
      (collected) => toResult(outcome, facts, collected),
      (error) =>
        toResult(
          { ...outcome, status: "sandbox_error", problem: `its files were lost: ${error.code ?? error.name}` },
          facts,
        ),
    );
  } finally {
    await directory.remove().finally(() => {
      // Taking the sandbox down would compete with the answer for the CPU.
      setTimeout(() => supervisor.release(job.id), RELEASE_DELAY_MS);
    });
  }
}

async function supervise(described: Job, { signal, onEvent }: RunJob, supervisor: Supervisor): Promise<Outcome> {
  if (signal?.aborted) return emptyOutcome("cancelled");
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  const cancel = (): void => supervisor.cancel(described.id);
  signal?.addEventListener("abort", cancel);
  try {
    return await supervisor.run(described, (stream, bytes) => {
      const text = decoders[stream].write(Buffer.from(bytes));
      if (text) onEvent?.({ type: stream, text });
    });
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}
