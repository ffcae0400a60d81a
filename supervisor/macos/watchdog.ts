import pidusage from "pidusage";

/** One of a run's processes, with the figures that `ps` does not give. */
export interface Member {
  pid: number;
  /** Its memory, with what is compressed or swapped. */
  footprintBytes: number;
  threads: number;
  /** CPU time of the children that it has waited for. */
  reapedMs: number;
}

/** Adds up the memory, CPU time and threads of a run's processes, from samples. */
export class Watchdog {
  peakBytes: number | null = null;
  peakThreads = 0;
  readonly #setUpMs: number;
  #mostMs = 0;
  #endedMs = 0;
  #ownMs = new Map<number, number>();

  /** Takes the process that waits for the job. Rejects if it cannot be measured: such a run would have no limits. */
  static async start(pid: number): Promise<Watchdog> {
    const stats = (await statsOf([pid]))[pid];
    if (!stats) throw new Error("ps does not show the sandbox's process");
    return new Watchdog(stats.ctime);
  }

  private constructor(setUpMs: number) {
    this.#setUpMs = setUpMs;
  }

  get cpuMs(): number {
    return Math.max(0, this.#mostMs - this.#setUpMs);
  }

  async sample(members: Member[]): Promise<void> {
    if (members.length === 0) return;
    const stats = await statsOf(members.map(({ pid }) => pid));
    const sum = (figure: (member: Member) => number): number => members.reduce((all, one) => all + figure(one), 0);
    const previous = this.#ownMs;
    this.#ownMs = new Map(members.map(({ pid }) => [pid, Math.max(stats[pid]?.ctime ?? 0, previous.get(pid) ?? 0)]));
    for (const [pid, ms] of previous) if (!this.#ownMs.has(pid)) this.#endedMs += ms;
    // A process that was waited for lives on in its parent's total. One that was not is known only from samples.
    const endedMs = Math.max(
      this.#endedMs,
      sum(({ reapedMs }) => reapedMs),
    );
    this.record({
      cpuMs: endedMs + sum(({ pid }) => this.#ownMs.get(pid) ?? 0),
      // The resident size misses what macOS has compressed, and the footprint misses some shared mappings.
      peakBytes: sum(({ pid, footprintBytes }) => Math.max(footprintBytes, stats[pid]?.memory ?? 0)),
    });
    this.peakThreads = Math.max(
      this.peakThreads,
      sum(({ threads }) => Math.max(1, threads)),
    );
  }

  /** Also takes the kernel's totals at the program's end, which cover what happened between samples. */
  record({ cpuMs, peakBytes }: { cpuMs: number; peakBytes: number }): void {
    this.#mostMs = Math.max(this.#mostMs, cpuMs);
    this.peakBytes = Math.max(this.peakBytes ?? 0, peakBytes);
  }
}

async function statsOf(pids: number[]): Promise<Record<string, pidusage.Status | undefined>> {
  // `ps` is pidusage's way on macOS. Asking for it by name puts tests on Linux on the same path.
  const options = { usePs: true, maxage: 0 };
  return pidusage(pids, options).catch((error: NodeJS.ErrnoException) => {
    // They have all just ended.
    if (error.code === "ENOENT") return {};
    throw error;
  });
}
