import { OutputKeeper } from "./output.js";
import type { Cause, Job, Outcome, Report, Stream } from "./protocol.js";
import type { Backend, Sandbox, Usage } from "./sandbox.js";
import { decideStatus, emptyOutcome, findBreach } from "./verdict.js";

/** Streamed output is sent in batches, so that a program's tiny writes do not become as many messages. */
const STREAM_BATCH_MS = 15;

/** One run, from its job to its outcome. Only this class decides a status. */
export class Run {
  readonly outcome: Promise<Outcome>;
  readonly #job: Job;
  readonly #send: (report: Report) => void;
  readonly #output: Record<Stream, OutputKeeper>;
  #batch: Record<Stream, Buffer[]> | undefined;
  #acquired: Promise<Sandbox>;
  #sandbox: Sandbox | undefined;
  #cause: Cause | null = null;
  #diskFilled = false;
  #stopWaiting: () => void = () => {};

  constructor(job: Job, backend: Backend, send: (report: Report) => void) {
    this.#job = job;
    this.#send = send;
    this.#output = {
      stdout: new OutputKeeper(job.limits.outputBytes),
      stderr: new OutputKeeper(job.limits.outputBytes),
    };
    this.#acquired = backend.acquire(job);
    this.outcome = this.#supervise().catch((error: Error) => {
      this.#sandbox?.kill();
      return this.#describe({ problem: error.message });
    });
  }

  /** The first cause wins. */
  stop(cause: Cause): void {
    this.#cause ??= cause;
    this.#sandbox?.kill();
    this.#stopWaiting();
  }

  async dispose(): Promise<void> {
    const sandbox = await this.#acquired.catch(() => undefined);
    await sandbox?.dispose();
  }

  async #supervise(): Promise<Outcome> {
    const sandbox = await new Promise<Sandbox | undefined>((resolve, reject) => {
      this.#stopWaiting = () => resolve(undefined);
      this.#acquired.then(resolve, reject);
    });
    if (!sandbox || this.#cause) return this.#describe({});
    this.#sandbox = sandbox;

    const { limits } = this.#job;
    const startedAt = performance.now();
    const running = sandbox.run(this.#job, (stream, bytes) => this.#take(stream, bytes));
    const deadline = setTimeout(() => this.stop("timeout"), limits.timeoutMs);
    const stopWatching = this.#watch(sandbox);
    const { exit, notes } = await running.finally(() => {
      clearTimeout(deadline);
      stopWatching();
    });
    const wallMs = performance.now() - startedAt;

    // A limit passed since the last sample counts too, or a status would depend on the sampling.
    const usage = await this.#sample(sandbox);
    if (!exit && wallMs >= limits.timeoutMs) this.#cause ??= "timeout";
    this.#flush();
    return this.#describe({
      status: decideStatus(this.#cause, exit, this.#diskFilled),
      exit: exit ?? (this.#cause ? { code: null, signal: "SIGKILL" } : null),
      problem: exit || this.#cause ? null : "the sandbox died before the program ended",
      notes,
      wallMs,
      cpuMs: usage.cpuMs,
      peakMemoryBytes: usage.peakMemoryBytes,
      warm: sandbox.warm,
      workspace: sandbox.workspace,
      workspaceEmpty: usage.workspaceEmpty,
    });
  }

  #watch(sandbox: Sandbox): () => void {
    let watching = true;
    const timer = setTimeout(async () => {
      try {
        await this.#sample(sandbox);
        if (!watching) return;
        if (this.#cause) sandbox.kill();
        timer.refresh();
      } catch {
        // A run that cannot be measured has no limits, so it ends as a sandbox error.
        sandbox.kill();
      }
    }, sandbox.sampleMs);
    return () => {
      watching = false;
      clearTimeout(timer);
    };
  }

  async #sample(sandbox: Sandbox): Promise<Usage> {
    const usage = await sandbox.measure();
    this.#cause ??= findBreach(usage, this.#job.limits);
    this.#diskFilled ||= usage.disk !== "free";
    return usage;
  }

  #take(stream: Stream, bytes: Uint8Array): void {
    const { limits } = this.#job;
    // No more is streamed than would be kept, so a stopped service or a slow reader costs bounded memory.
    const room = limits.outputBytes - this.#output[stream].written;
    if (this.#job.stream && room > 0) {
      if (!this.#batch) setTimeout(() => this.#flush(), STREAM_BATCH_MS);
      this.#batch ??= { stdout: [], stderr: [] };
      this.#batch[stream].push(Buffer.from(bytes.subarray(0, room)));
    }
    this.#output[stream].add(bytes);
    if (this.#output.stdout.written + this.#output.stderr.written > limits.writtenBytes) this.stop("output_limit");
  }

  #flush(): void {
    for (const stream of ["stdout", "stderr"] as const) {
      const chunks = this.#batch?.[stream];
      if (chunks?.length) this.#send({ type: "output", id: this.#job.id, stream, bytes: Buffer.concat(chunks) });
    }
    this.#batch = undefined;
  }

  #describe(known: Partial<Outcome>): Outcome {
    return {
      ...emptyOutcome(this.#cause ?? "sandbox_error"),
      stdout: this.#output.stdout.kept(),
      stderr: this.#output.stderr.kept(),
      ...known,
    };
  }
}
