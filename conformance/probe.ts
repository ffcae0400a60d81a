import { setTimeout as sleep } from "node:timers/promises";
import type { Lab } from "./lab.js";

/** One attempt to break a guarantee. It aims only at what the lab made, and is bounded even if every guard fails. */
export interface Probe {
  id: string;
  /** What holds if it passes. */
  promise: string;
  /** The platform or path that it needs. Elsewhere it is skipped. */
  only?: "linux" | "warm";
  /** Throws `Skip` when it cannot tell, and anything else when the guarantee is broken. */
  check(lab: Lab): Promise<void>;
}

export interface Guarantee {
  name: string;
  probes: Probe[];
}

export class Skip extends Error {}

export function expectThat(holds: unknown, complaint: string): asserts holds {
  if (!holds) throw new Error(complaint);
}

export function expectEqual(actual: unknown, expected: unknown, what: string): void {
  const [got, wanted] = [JSON.stringify(actual), JSON.stringify(expected)];
  expectThat(got === wanted, `${what} was ${got?.slice(0, 300)}, and should be ${wanted}`);
}

/** Gives the milliseconds that it waited. */
export async function until(holds: () => unknown, withinMs: number, complaint: string): Promise<number> {
  const startedAt = performance.now();
  for (;;) {
    const waited = performance.now() - startedAt;
    if (await holds()) return waited;
    expectThat(waited < withinMs, complaint);
    await sleep(10);
  }
}
