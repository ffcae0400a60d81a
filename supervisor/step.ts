import { constants } from "node:os";
import type { Sample, Usage } from "./backend.js";
import { encodeFrame, type Frame, textOf } from "./channel.js";
import type { Init } from "./init.js";
import { StepOutput } from "./output.js";
import type { Cause, Exit, Outcome, Step, Stream } from "./protocol.js";
import { decideStatus, emptyOutcome, findBreach } from "./verdict.js";

/** After an order to stop: when the meter kills the step's processes itself, and when init is killed too. */
const [METER_KILLS_MS, INIT_KILLED_MS] = [50, 10_000];

/** One step, from its release to its outcome. Only this class decides a status. */
export class StepRun {
  /** Resolves at the first `stop`. */
  readonly stopped: Promise<undefined>;
  readonly #step: Step;
  readonly #output: StepOutput;
  readonly #timers: NodeJS.Timeout[] = [];
  #running: Init | undefined;
  #sample: Sample = { folders: [], processes: [], ended: false };
  #cause: Cause | null = null;
  #diskFilled = false;
  #onStop: (_: undefined) => void = () => {};

  constructor(step: Step, onOutput: (stream: Stream, bytes: Uint8Array) => void) {
    this.#step = step;
    this.#output = new StepOutput(step, onOutput);
    this.stopped = new Promise((resolve) => (this.#onStop = resolve));
  }

  /** The first cause wins. Init is asked first, since it then keeps the step's output and files. */
  stop(cause: Cause): void {
    if (this.#cause) return;
    this.#cause = cause;
    this.#onStop(undefined);
    const init = this.#running;
    if (!init) return;
    init.tell({ type: ["stop"] });
    this.#timers.push(
      setTimeout(() => init.meter.killSteps(), METER_KILLS_MS),
      setTimeout(() => init.kill(), INIT_KILLED_MS),
    );
  }

  /** The outcome of a step that did not start. */
  unstarted(problem: string | null): Outcome {
    return this.#cause ? emptyOutcome(this.#cause) : emptyOutcome("sandbox_error", problem);
  }

  /** Resolves when every process of the step is dead. The sandbox is set up already, so that takes none of its time. */
  async run(init: Init, hasStdin: boolean): Promise<Outcome> {
    const { limits } = this.#step;
    if (this.#cause) return this.unstarted(null);
    const fits = init.meter.begin(limits);
    const startedAt = performance.now();
    const ending = fits ? await this.#release(init, hasStdin).catch((error: Error) => error) : undefined;
    const wallMs = performance.now() - startedAt;
    const frame = ending instanceof Error ? undefined : ending;
    const exit = frame ? decodeWaitStatus(Number(textOf(frame, "status"))) : null;

    // A limit passed since the last sample counts too, or a status would depend on the sampling.
    this.#sample = { ...(frame ? sampleOf(frame) : this.#sample), ended: true };
    const usage = await this.#measure(init);
    // Init's own deadline fires when this process is late.
    if (wallMs >= limits.timeoutMs && (!exit || exit.signal === "SIGKILL")) this.stop("timeout");
    return {
      status: decideStatus(this.#cause, exit, this.#diskFilled),
      exit: exit ?? (this.#cause ? { code: null, signal: "SIGKILL" } : null),
      problem: ending instanceof Error && !this.#cause ? ending.message : null,
      ...this.#output.finish(),
      wallMs,
      cpuMs: usage.cpuMs,
      peakMemoryBytes: usage.peakMemoryBytes,
      warm: false,
      untouched: frame ? textOf(frame, "untouched") === "1" : !fits,
    };
  }

  async #release(init: Init, hasStdin: boolean): Promise<Frame> {
    const { argv, script, noteBytes, env, cwd, limits, last } = this.#step;
    const bounds = {
      timeout_ms: [limits.timeoutMs],
      cpu_ms: limits.cpuMs === null ? [] : [limits.cpuMs],
      processes: [limits.processes],
      disk: [limits.diskBytes],
    };
    // Init passes the job on unread.
    const job = encodeFrame({
      argv,
      script,
      notes: noteBytes > 0 ? [1] : [],
      env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
      cwd: [cwd],
      stdin: hasStdin ? [] : ["/dev/null"],
      ...bounds,
    });
    const ended = init.ask({ type: ["step"], last: last ? [1] : [], ...bounds }, "ended", job, (frame) =>
      this.#hear(frame),
    );
    this.#running = init;
    this.#timers.push(
      setTimeout(() => this.stop("timeout"), limits.timeoutMs),
      this.#watch(init),
    );
    try {
      return await ended;
    } finally {
      this.#running = undefined;
      for (const timer of this.#timers) clearTimeout(timer);
    }
  }

  #hear(frame: Frame): void {
    const type = textOf(frame, "type");
    if (type === "sample") this.#sample = sampleOf(frame);
    else if (type === "stdout" || type === "stderr") this.#output.add(type, frame.payload);
    else if (type === "notes") this.#output.addNotes(frame.payload);
    else throw new Error("init sent a frame that was not asked for");
    if (this.#output.written > this.#step.limits.writtenBytes) this.stop("output_limit");
  }

  #watch(init: Init): NodeJS.Timeout {
    const timer = setTimeout(async () => {
      try {
        await this.#measure(init);
        if (this.#running) timer.refresh();
      } catch (error) {
        // A step that cannot be measured has no limits.
        init.kill((error as Error).message);
      }
    }, init.meter.sampleMs);
    return timer;
  }

  async #measure(init: Init): Promise<Usage> {
    const usage = await init.meter.measure(this.#sample);
    if (usage.notice) this.#output.add("stderr", Buffer.from(usage.notice));
    const breach = findBreach(usage, this.#step.limits);
    if (breach) this.stop(breach);
    this.#diskFilled ||= usage.disk !== "free";
    return usage;
  }
}

function sampleOf({ fields }: Frame): Sample {
  const folders = (fields.get("folder") ?? []).map((row) => {
    const [bytes, files, full] = row.split(" ").map((figure) => Math.max(0, Number(figure) || 0));
    return { bytes: bytes ?? 0, files: files ?? 0, full: full === 1 };
  });
  return { folders, processes: fields.get("process") ?? [], ended: false };
}

/** Reads a POSIX wait status, which tells death by signal n from `exit(128 + n)`. */
function decodeWaitStatus(status: number): Exit {
  const number = status & 0x7f;
  if (number === 0) return { code: (status >> 8) & 0xff, signal: null };
  const name = Object.entries(constants.signals).find(([, value]) => value === number)?.[0];
  return { code: null, signal: name ?? `SIG${number}` };
}
