import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { listLeftovers } from "../../supervisor/clean-up.js";
import type { Command, Config, Job, Outcome, Report, Stream } from "../../supervisor/protocol.js";
import { emptyOutcome } from "../../supervisor/verdict.js";

const PING_MS = 250;
/** Counted in pings and not in time, so that a service that was itself stopped does not blame its supervisor. */
const MISSED_PINGS = { starting: 80, running: 8 };

interface Pending {
  onOutput?: (stream: Stream, bytes: Uint8Array) => void;
  settle(report: Report | { type: "lost"; why: string }): void;
}

/** The service's end of the control pipe. It replaces a supervisor that has died or frozen. */
export class Supervisor {
  restarts = 0;
  onRestart: () => void = () => {};
  readonly #entry: string;
  readonly #config: Config;
  readonly #log: Logger;
  readonly #pending = new Map<string, Pending>();
  /** Commands for the next supervisor, while there is none. */
  #backlog: Command[] = [];
  #child: ChildProcess | undefined;
  #life: Promise<void>;
  #closed = false;

  constructor(entry: string, config: Config, log: Logger) {
    this.#entry = entry;
    this.#config = config;
    this.#log = log;
    this.#life = this.#keepAlive();
  }

  get pid(): number | null {
    return this.#child?.pid ?? null;
  }

  run(job: Job, onOutput: Pending["onOutput"]): Promise<Outcome> {
    return new Promise((resolve) => {
      this.#ask(
        job.id,
        { type: "run", job },
        {
          onOutput,
          settle(report) {
            if (report.type === "ended") resolve(report.outcome);
            if (report.type === "lost") resolve(emptyOutcome("sandbox_error", report.why));
          },
        },
      );
    });
  }

  /** Gives the reason why the template cannot start, or null. */
  prepare(profile: string, template: string): Promise<string | null> {
    const id = randomUUID();
    return new Promise((resolve) => {
      this.#ask(
        id,
        { type: "prepare", id, profile, template },
        {
          settle(report) {
            if (report.type === "prepared") resolve(report.problem);
            if (report.type === "lost") resolve(report.why);
          },
        },
      );
    });
  }

  cancel(id: string): void {
    this.#send({ type: "cancel", id });
  }

  release(id: string): void {
    this.#send({ type: "release", id });
  }

  /** Closing the pipe is the order to kill everything, clean up and exit. */
  async close(): Promise<void> {
    this.#closed = true;
    if (this.#child?.connected) this.#child.disconnect();
    await this.#life;
    this.#loseAll("the service is shutting down");
  }

  #ask(id: string, command: Command, pending: Pending): void {
    this.#pending.set(id, pending);
    if (this.#closed) this.#loseAll("the service is shutting down");
    else this.#send(command);
  }

  #send(command: Command): void {
    if (!this.#child) this.#backlog.push(command);
    else if (this.#child.connected) this.#child.send(command, () => {});
  }

  async #keepAlive(): Promise<void> {
    while (!this.#closed) {
      const startedAt = performance.now();
      const why = await this.#runOne().catch((error: Error) => `the supervisor could not start: ${error.message}`);
      this.#child = undefined;
      if (this.#closed) return;
      this.#log.error(`A new supervisor is starting, because ${why}.`);
      this.#loseAll(why);
      const removeLeftovers = await listLeftovers(this.#config.instance);
      removeLeftovers().catch((error: Error) => this.#log.warn(`Clean-up failed: ${error.message}`));
      // One that cannot start at all is not restarted in a tight loop.
      await sleep(Math.max(0, 250 - (performance.now() - startedAt)));
      this.restarts += 1;
      this.onRestart();
    }
  }

  /** Resolves with the reason for its end. */
  async #runOne(): Promise<string> {
    // Its own session keeps a terminal's signals, and a kill of our process group, away from it.
    const child = spawn(process.execPath, ["--max-semi-space-size=4", this.#entry], {
      detached: true,
      env: {},
      cwd: "/",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      serialization: "advanced",
    });
    this.#child = child;
    for (const command of [{ type: "configure", config: this.#config } as const, ...this.#backlog.splice(0)])
      this.#send(command);
    let patience = MISSED_PINGS.starting;
    const pinger = setInterval(() => {
      if (--patience === 0) child.kill("SIGKILL");
      else this.#send({ type: "ping" });
    }, PING_MS);
    child.stderr?.on("data", (text: Buffer) => this.#log.error(`The supervisor said: ${text}`));
    child.on("message", (report: Report) => {
      patience = MISSED_PINGS.running;
      this.#receive(report);
    });
    return new Promise<string>((resolve) => {
      child.on("error", (error) => resolve(`the supervisor could not start: ${error.message}`));
      child.once("exit", () => resolve(patience <= 0 ? "the supervisor stopped answering" : "the supervisor died"));
    }).finally(() => clearInterval(pinger));
  }

  #receive(report: Report): void {
    if (report.type === "warning") this.#log.warn(report.message);
    else if (report.type === "output") this.#pending.get(report.id)?.onOutput?.(report.stream, report.bytes);
    else if (report.type !== "pong") {
      this.#pending.get(report.id)?.settle(report);
      this.#pending.delete(report.id);
    }
  }

  #loseAll(why: string): void {
    for (const pending of this.#pending.values()) pending.settle({ type: "lost", why });
    this.#pending.clear();
  }
}
