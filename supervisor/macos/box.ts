import { writableFolders } from "../../seatbelt/layout.js";
import { removeTree } from "../clean-up.js";
import type { Layout } from "../launch-plan.js";
import type { Job, JobLimits, Stream } from "../protocol.js";
import type { Sandbox, Usage } from "../sandbox.js";
import { DiskWatch } from "./disk.js";
import type { Ending, Waiter } from "./waiter.js";
import { Watchdog } from "./watchdog.js";

const SET_UP_MS = 60_000;
const NOTES_BYTES = 64 * 1024;

type StartWaiter = (mode: "run" | "sweep") => Waiter;

/** A Seatbelt sandbox seen from outside: a waiter, and beneath it a confined process that waits for one job. */
export class Box implements Sandbox {
  readonly warm = false;
  /** Each sample starts a `ps`. */
  readonly sampleMs = 50;
  workspace: string | null = null;
  readonly #layout: Layout;
  readonly #limits: JobLimits;
  readonly #waiter: Waiter;
  readonly #ended: Promise<Ending>;
  #watchdog!: Watchdog;
  #disk!: DiskWatch;

  /** Rejects, with nothing left running, unless the sandbox is confined and can be measured. */
  static async open(job: Job, layout: Layout, startWaiter: StartWaiter): Promise<Box> {
    const box = new Box(layout, job.limits, startWaiter);
    const timer = setTimeout(() => box.kill(), SET_UP_MS);
    try {
      const pid = await box.#waiter.ready;
      if (pid === null) {
        const ending = await box.#ended;
        throw new Error(ending.type === "failed" ? ending.problem : "the sandbox took too long to start");
      }
      box.#watchdog = await Watchdog.start(pid);
      const inputs = job.inputs.map((name) => `${job.directory}/inputs/${name}`);
      box.#disk = new DiskWatch(writableFolders(layout), inputs, job.limits);
      return box;
    } catch (error) {
      await box.dispose();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  private constructor(layout: Layout, limits: JobLimits, startWaiter: StartWaiter) {
    this.#layout = layout;
    this.#limits = limits;
    this.#waiter = startWaiter("run");
    this.#ended = this.#waiter.ended.then(async (ending) => {
      // Nothing dies with its parent on macOS, so a second waiter ends what the first may have left.
      if (ending.type === "failed") await startWaiter("sweep").ended;
      return ending;
    });
  }

  async run(_job: Job, onOutput: (stream: Stream, bytes: Uint8Array) => void): ReturnType<Sandbox["run"]> {
    let notes = Buffer.alloc(0);
    this.#waiter.onBytes = (channel, bytes) => {
      if (channel !== "notes") onOutput(channel, bytes);
      else if (notes.length < NOTES_BYTES) notes = Buffer.concat([notes, bytes]);
    };
    this.#waiter.go();
    const ending = await this.#ended;
    if (ending.type === "failed") throw new Error(ending.problem);
    this.workspace = this.#layout.workspace;
    if (ending.type === "exited") {
      this.#watchdog.record(ending);
      return { exit: ending.exit, notes };
    }
    if (!this.#isCrowded()) return { exit: null, notes };
    const limit = `more than ${this.#limits.processes} processes and threads`;
    onOutput("stderr", Buffer.from(`fumehood: killed for having ${limit}; start fewer, or raise limits.processes.\n`));
    return { exit: { code: null, signal: "SIGKILL" }, notes };
  }

  async measure(): Promise<Usage> {
    await this.#watchdog.sample(await this.#waiter.listMembers());
    // macOS counts processes for each user and not for each run, so a fork cannot be made to fail at the limit.
    if (this.#isCrowded()) this.kill();
    const disk = await (this.workspace ? this.#disk.scan() : this.#disk.latest());
    const { cpuMs, peakBytes } = this.#watchdog;
    return { cpuMs, peakMemoryBytes: peakBytes, outOfMemory: (peakBytes ?? 0) > this.#limits.memoryBytes, disk };
  }

  kill(): void {
    this.#waiter.kill();
  }

  async dispose(): Promise<void> {
    this.kill();
    await this.#ended;
    // The other writable folders go with the run's directory.
    await removeTree(this.#layout.tmp);
  }

  #isCrowded(): boolean {
    return this.#watchdog.peakThreads > this.#limits.processes;
  }
}
