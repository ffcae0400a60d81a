import { close, closeSync, constants, openSync } from "node:fs";
import { promisify } from "node:util";
import { layout } from "../../bwrap/layout.js";
import { decodeWaitStatus, encodeJob } from "../job-message.js";
import type { Exit, Job, JobLimits, Stream } from "../protocol.js";
import type { Sandbox, Usage } from "../sandbox.js";
import { measureDisk } from "./disk.js";
import type { Meter } from "./meter.js";
import { openPipe, PipeReader, PipeWriter, readAvailable } from "./pipe.js";
import { childrenOf, isGone, killQuietly, waitForDeath } from "./proc.js";

/** Init's descriptors. The same numbers are in profiles/kit/site/_fumehood/channel.py. */
const [JOB, REPORT, STDOUT, STDERR, NOTES] = [10, 11, 12, 13, 200];
/** Init sends this byte when it has put a job's folders and seeds in the workspace. */
const FILLED = "+".charCodeAt(0);
const NOTES_BYTES = 64 * 1024;

/** `usual` are the limits that the job will most likely have. */
export type CreateMeter = (init: number, program: number, usual: JobLimits) => Promise<Meter>;

/** A Linux sandbox, cold or warm, seen from outside: an init, and beneath it a process that waits for one job. */
export class Box implements Sandbox {
  readonly warm: boolean;
  workspace: string | null = null;
  /** Called if the sandbox dies. */
  onDeath: () => void = () => {};
  onDisposed: () => void = () => {};
  alive = true;
  readonly #init: number;
  readonly #control: PipeWriter;
  readonly #readers: PipeReader[];
  readonly #notes: number;
  readonly #workspace: number;
  readonly #report: Promise<string | null>;
  #disposed: Promise<void> | undefined;
  #workspaceEmpty = false;
  #meter!: Meter;
  #limits!: JobLimits;
  #onOutput: (stream: Stream, bytes: Uint8Array) => void = () => {};

  /** Takes hold of a sandbox whose init has said that it is ready. On failure the sandbox is killed. */
  static async attach(init: number, warm: boolean, createMeter: CreateMeter, usual: JobLimits): Promise<Box> {
    const box = new Box(init, warm);
    try {
      const [program] = childrenOf(init);
      if (!program) throw new Error("the sandbox died while it was set up");
      box.#meter = await createMeter(init, program, usual);
      return box;
    } catch (error) {
      await box.dispose();
      throw error;
    }
  }

  private constructor(init: number, warm: boolean) {
    this.#init = init;
    this.warm = warm;
    const fds = openAll(init);
    this.#control = new PipeWriter(fds.job);
    this.#notes = fds.notes;
    // This descriptor keeps the tmpfs readable after the sandbox has died.
    this.#workspace = fds.workspace;
    this.#readers = [
      new PipeReader(fds.stdout, (bytes) => this.#onOutput("stdout", bytes)),
      new PipeReader(fds.stderr, (bytes) => this.#onOutput("stderr", bytes)),
    ];
    this.#report = new Promise((resolve) => {
      const onEnd = (): void => {
        this.alive = false;
        this.onDeath();
        resolve(null);
      };
      const onReport = (bytes: Buffer): void => {
        if (bytes[0] === FILLED) this.#expose();
        if (bytes.length > 1) resolve(bytes.toString("utf8", bytes[0] === FILLED ? 1 : 0));
      };
      this.#readers.push(new PipeReader(fds.report, onReport, onEnd));
    });
  }

  get sampleMs(): number {
    return this.#meter.sampleMs;
  }

  async run(job: Job, onOutput: (stream: Stream, bytes: Uint8Array) => void): ReturnType<Sandbox["run"]> {
    this.#onOutput = onOutput;
    this.#limits = job.limits;
    if (job.seeds.length === 0 && job.folders.length === 0) this.#expose();
    if (this.#meter.begin(job.limits)) this.#control.write(encodeJob(job)).catch(() => this.kill());
    else this.kill();
    const exit = await this.#waitForEnd();
    for (const reader of this.#readers) reader.drain();
    let notes = Buffer.alloc(0);
    readAvailable(this.#notes, (bytes) => {
      if (notes.length < NOTES_BYTES) notes = Buffer.concat([notes, bytes]);
    });
    return { exit, notes };
  }

  #expose(): void {
    this.workspace = `/proc/${process.pid}/fd/${this.#workspace}`;
  }

  /** Init reports once, when it has killed and reaped every other process. */
  async #waitForEnd(): Promise<Exit | null> {
    const report = await this.#report;
    if (report?.startsWith("exit ")) return decodeWaitStatus(Number(report.slice(5)));
    this.kill();
    await waitForDeath(this.#init);
    if (report) throw new Error(report.trim());
    return null;
  }

  async measure(): Promise<Usage> {
    let files: ReturnType<typeof measureDisk> = { disk: "free", fileBytes: 0 };
    try {
      if (this.alive) files = measureDisk(this.#init, this.#limits);
    } catch (error) {
      // A dying init's /proc folder answers either way.
      if (!isGone(error) && (error as NodeJS.ErrnoException).code !== "EACCES") throw error;
    }
    this.#workspaceEmpty = files.workspaceEmpty ?? false;
    return { ...(await this.#meter.measure(files.fileBytes)), disk: files.disk, workspaceEmpty: files.workspaceEmpty };
  }

  /** The kernel takes the whole PID namespace down with its init. */
  kill(): void {
    if (!this.alive) return;
    this.alive = false;
    killQuietly(this.#init);
  }

  dispose(): Promise<void> {
    this.#disposed ??= this.#letGo();
    return this.#disposed;
  }

  async #letGo(): Promise<void> {
    this.onDeath = () => {};
    this.kill();
    this.#control.close();
    for (const reader of this.#readers) reader.close();
    closeSync(this.#notes);
    this.onDisposed();
    // The last close frees the tmpfs, which takes a while when it is large.
    if (this.#workspaceEmpty) closeSync(this.#workspace);
    else await promisify(close)(this.#workspace);
    await this.#meter?.dispose();
  }
}

function openAll(init: number): Record<"job" | "report" | "stdout" | "stderr" | "notes" | "workspace", number> {
  const opened: number[] = [];
  const keep = (fd: number): number => {
    opened.push(fd);
    return fd;
  };
  try {
    return {
      job: keep(openPipe(init, JOB, "write")),
      report: keep(openPipe(init, REPORT, "read")),
      stdout: keep(openPipe(init, STDOUT, "read")),
      stderr: keep(openPipe(init, STDERR, "read")),
      notes: keep(openPipe(init, NOTES, "read")),
      workspace: openSync(`/proc/${init}/root${layout.workspace}`, constants.O_RDONLY | constants.O_DIRECTORY),
    };
  } catch (error) {
    for (const fd of opened) closeSync(fd);
    killQuietly(init);
    throw error;
  }
}
