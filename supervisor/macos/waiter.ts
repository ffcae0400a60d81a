import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { decodeWaitStatus } from "../job-message.js";
import type { Exit } from "../protocol.js";

/** Longer than the waiter itself tries to kill a run. */
const KILL_PATIENCE_MS = 15_000;
const CHANNELS = { stdout: 3, stderr: 4, notes: 5 } as const;

/** One of a run's processes, with the figures that `ps` does not give. */
export interface Member {
  pid: number;
  /** Its memory, with what is compressed or swapped. */
  footprintBytes: number;
  threads: number;
  /** CPU time of the children that it has waited for. */
  reapedMs: number;
}

/** After `exited` and `killed`, every process of the run is dead. After `failed` nothing is known. */
export type Ending =
  | { type: "exited"; exit: Exit; cpuMs: number; peakBytes: number }
  | { type: "killed" }
  | { type: "failed"; problem: string };

/** The supervisor's end of profiles/kit/site/_fumehood/waiter.py. The program cannot write to its reports. */
export class Waiter {
  /** The pid of the confined process that waits for the job, or null if it never got that far. */
  readonly ready: Promise<number | null>;
  /** Settles when the waiter has exited and the program's output has all been passed on. */
  readonly ended: Promise<Ending>;
  onBytes: (channel: keyof typeof CHANNELS, bytes: Buffer) => void = () => {};
  readonly #child: ChildProcess;
  readonly #listings: ((members: Member[]) => void)[] = [];
  #patience: NodeJS.Timeout | undefined;
  #running = true;

  constructor([file = "", ...args]: string[], briefing: Buffer) {
    // Its own session, so that it outlives a kill of the supervisor's group, and can end the run.
    const child = spawn(file, args, { detached: true, env: {}, cwd: "/", stdio: Array(6).fill("pipe") });
    this.#child = child;
    // A spawn that ran out of descriptors has no streams.
    const streams = (child.stdio ?? []) as unknown as (Readable | null)[];
    for (const stream of streams) stream?.on("error", () => {});
    for (const channel of ["stdout", "stderr", "notes"] as const)
      streams[CHANNELS[channel]]?.on("data", (bytes: Buffer) => this.onBytes(channel, bytes));
    child.stdin?.write(briefing);

    let complaint = "";
    let ending: Ending = { type: "failed", problem: "the run's waiter died" };
    let onReady: (pid: number | null) => void;
    this.ready = new Promise((resolve) => {
      onReady = resolve;
    });
    child.stderr?.on("data", (bytes: Buffer) => {
      complaint = `${complaint}${bytes}`.slice(-2000);
    });
    if (child.stdout)
      createInterface({ input: child.stdout })
        .on("error", () => {})
        .on("line", (line) => {
          const [word, ...rest] = line.split(" ");
          if (word === "ready") onReady(Number(rest[0]));
          else if (word === "members") this.#listings.shift()?.(rest.map(parseMember));
          else ending = parseEnding(word, rest);
        });
    this.ended = whenClosed(child, streams).then((error) => {
      this.#running = false;
      clearTimeout(this.#patience);
      onReady(null);
      for (const settle of this.#listings.splice(0)) settle([]);
      if (ending.type !== "failed") return ending;
      return {
        type: "failed",
        problem: [error?.message ?? ending.problem, complaint.trim()].filter(Boolean).join(": "),
      };
    });
  }

  /** Releases the job. */
  go(): void {
    this.#child.stdin?.write("g");
  }

  listMembers(): Promise<Member[]> {
    if (!this.#running) return Promise.resolve([]);
    this.#child.stdin?.write("l");
    return new Promise((resolve) => this.#listings.push(resolve));
  }

  /** Orders the run's death. A waiter that does not obey is killed itself, which ends it as `failed`. */
  kill(): void {
    if (!this.#running || this.#patience) return;
    this.#child.stdin?.write("k");
    this.#child.kill("SIGCONT");
    this.#patience = setTimeout(() => this.#child.kill("SIGKILL"), KILL_PATIENCE_MS);
  }
}

/** Survivors of a waiter that died would hold the streams open, so those get only a moment to end. */
function whenClosed(child: ChildProcess, streams: (Readable | null)[]): Promise<Error | null> {
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Error | null>((resolve) => {
    child.on("error", resolve).once("close", () => resolve(null));
    child.once("exit", (code) => {
      timer = setTimeout(() => setImmediate(resolve, null), code === 0 ? 2000 : 50);
    });
  }).finally(() => {
    clearTimeout(timer);
    for (const stream of streams) stream?.destroy();
  });
}

function parseMember(text: string): Member {
  const [pid = 0, footprintBytes = 0, threads = 0, reapedMs = 0] = text.split(":").map(Number);
  return { pid, footprintBytes, threads, reapedMs };
}

function parseEnding(word: string | undefined, rest: string[]): Ending {
  if (word === "killed") return { type: "killed" };
  if (word !== "exit") return { type: "failed", problem: rest.join(" ") };
  const [status = 0, cpuMs = 0, peakBytes = 0] = rest.map(Number);
  return { type: "exited", exit: decodeWaitStatus(status), cpuMs, peakBytes };
}
