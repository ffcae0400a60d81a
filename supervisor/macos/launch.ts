import { type ChildProcess, spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";

/** Longer than init itself tries to kill a step. */
const PATIENCE_MS = 15_000;

/** Init as a process of the host (init/darwin/outside.py), and the processes that kill in its place. */
export class Launch {
  readonly input: Writable;
  readonly output: Readable;
  /** Resolves, with anything that init complained of, when init or a sweep has killed and removed the sandbox. */
  readonly ended: Promise<string>;
  closing = false;
  readonly #command: string[];
  readonly #settings: Buffer;
  readonly #init: ChildProcess;
  #killing: Promise<unknown> | undefined;

  constructor(command: string[], settings: Buffer) {
    this.#command = command;
    this.#settings = settings;
    const init = this.#start("serve");
    if (!init.stdin || !init.stdout) throw new Error("the supervisor has run out of file descriptors");
    [this.#init, this.input, this.output] = [init, init.stdin, init.stdout];
    let complaint = "";
    init.stderr?.on("data", (bytes: Buffer) => {
      complaint = `${complaint}${bytes}`.slice(-2000);
    });
    this.ended = whenClosed(init).then(async (error) => {
      // Nothing dies with its parent on macOS.
      if (init.exitCode !== 0) await whenGone(this.#start("sweep"));
      await this.#killing;
      return error?.message ?? complaint.trim();
    });
  }

  killSteps(): void {
    this.#init.kill("SIGCONT");
    this.#killing ??= whenGone(this.#start("kill")).finally(() => {
      this.#killing = undefined;
    });
  }

  /** The end of its channel makes init kill the sandbox. An init that does not is killed, and a sweep follows. */
  kill(): void {
    if (this.closing) return;
    this.closing = true;
    this.input.destroy();
    this.#init.kill("SIGCONT");
    const timer = setTimeout(() => this.#init.kill("SIGKILL"), PATIENCE_MS);
    void this.ended.then(() => clearTimeout(timer));
  }

  #start(mode: "serve" | "kill" | "sweep"): ChildProcess {
    const [file = "", ...args] = this.#command;
    // Its own session, so that it outlives a kill of the supervisor's group, and can end the step.
    const child: ChildProcess = spawn(file, [...args, mode], { detached: true, env: {}, cwd: "/" });
    // A spawn that ran out of descriptors has no streams.
    child
      .on("error", () => {})
      .stdin?.on("error", () => {})
      .write(this.#settings);
    return child;
  }
}

function whenClosed(child: ChildProcess): Promise<Error | null> {
  return new Promise((resolve) => child.on("error", resolve).once("close", () => resolve(null)));
}

function whenGone(child: ChildProcess): Promise<unknown> {
  const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE_MS);
  return whenClosed(child).finally(() => clearTimeout(timer));
}
