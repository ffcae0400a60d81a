import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Writable } from "node:stream";
import type { LaunchPlan } from "../launch-plan.js";
import { childrenOf, killQuietly, pidsOf } from "./proc.js";

const SET_UP_MS = 60_000;

/** One bubblewrap. Our code inside it says `ready` on its stdout, and exits when its stdin closes. */
export class Launch {
  /** The host pid of the sandbox's first process, once that is ready. */
  readonly ready: Promise<number>;
  /** What the launcher said, once it has exited. */
  readonly ended: Promise<string>;
  onLine: (line: string) => void = () => {};
  readonly #child: ChildProcess;
  running = true;

  constructor({ file, args, descriptors }: LaunchPlan) {
    const pipes = Array.from({ length: 3 + descriptors.length }, () => "pipe" as const);
    // No environment, because the launcher's own can be read through /proc.
    const child = spawn(file, args, { env: {}, cwd: "/", stdio: pipes });
    this.#child = child;
    let complaint = "";
    this.ended = new Promise((resolve) => {
      const end = (text: string): void => {
        this.running = false;
        resolve(text);
      };
      child.on("error", (error) => end(error.message));
      child.once("close", (code, signal) => end(complaint.trim() || `the sandbox ended with ${signal ?? code}`));
    });
    for (const stream of child.stdio ?? []) stream?.on("error", () => {});
    for (const [index, bytes] of descriptors.entries()) (child.stdio?.[3 + index] as Writable | undefined)?.end(bytes);
    child.stderr?.on("data", (bytes: Buffer) => {
      complaint = `${complaint}${bytes}`.slice(-2000);
    });

    const timer = setTimeout(() => this.kill(), SET_UP_MS);
    this.ready = new Promise<void>((resolve, reject) => {
      void this.ended.then((text) => reject(new Error(text)));
      if (!child.stdout) return;
      createInterface({ input: child.stdout })
        .on("error", () => {})
        .on("line", (line) => (line === "ready" ? resolve() : this.onLine(line)));
    })
      .then(() => {
        const init = this.#lineage().find(isNamespaceInit);
        if (init) return init;
        this.kill();
        throw new Error("the sandbox's init is not listed in /proc; the kernel needs CONFIG_PROC_CHILDREN");
      })
      .finally(() => clearTimeout(timer));
  }

  write(text: string | Uint8Array): void {
    this.#child.stdin?.write(text);
  }

  /** Kills the innermost processes. Each launcher then reaps its child and exits, so no orphan is left as a zombie. */
  kill(): void {
    if (!this.running || this.#child.exitCode !== null || this.#child.signalCode !== null) return;
    this.#child.stdin?.destroy();
    const lineage = this.#lineage();
    const init = lineage.find(isNamespaceInit);
    for (const pid of init ? [init] : lineage.reverse()) killQuietly(pid);
  }

  #lineage(): number[] {
    const pids: number[] = [];
    for (let pid = this.#child.pid; pid !== undefined; pid = childrenOf(pid)[0]) pids.push(pid);
    return pids;
  }
}

function isNamespaceInit(pid: number): boolean {
  const pids = pidsOf(pid);
  return pids.length > 1 && pids.at(-1) === 1;
}
