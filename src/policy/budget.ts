import type { RunResult } from "../contract/result.js";
import { nothing, type Spending } from "../contract/session.js";
import type { GovernanceSettings } from "../host/settings/governance.js";

export type Budget = Partial<Spending>;
export type Used = Pick<RunResult, "usage" | "stdout" | "stderr"> & Partial<Pick<RunResult, "result">>;
export type Prices = GovernanceSettings["prices"];

/** The most that a run could use: CPU time, and bytes of each of its two streams. */
export interface Allowance {
  cpu_ms: number;
  output_bytes: number;
}

const measures = ["runs", "cpu_ms", "output_bytes", "cost"] as const;

/** `a` plus `b` times `sign`. */
export function add(a: Spending, b: Spending, sign: 1 | -1 = 1): Spending {
  const sum = { ...a };
  // Rounded, so that ten calls at 0.1 cost exactly 1.
  for (const measure of measures) sum[measure] = Math.max(0, Number((a[measure] + sign * b[measure]).toFixed(9)));
  return sum;
}

/** What is charged before a call starts. */
export function priceOfCall(prices: Prices): Spending {
  return { ...nothing, runs: 1, cost: prices.run ?? 0 };
}

/** What is charged when a run has ended. CPU time that was not measured counts as the wall time. */
export function priceOfResult({ usage, stdout, stderr, result }: Used, prices: Prices): Spending {
  const bytes = Buffer.byteLength(stdout) + Buffer.byteLength(stderr) + Buffer.byteLength(result ?? "");
  return priced(usage.cpu_ms ?? usage.wall_ms ?? 0, bytes, prices);
}

/** What a run would be charged if it used all of its allowance. */
export function worstCase({ cpu_ms, output_bytes }: Allowance, prices: Prices): Spending {
  return priced(cpu_ms, 2 * output_bytes, prices);
}

/** The first measure that is used up, or that `charge` would take past the budget. */
export function exhausted(budget: Budget, spent: Spending, charge: Spending): keyof Spending | undefined {
  const after = add(spent, charge);
  return measures.find((measure) => {
    const most = budget[measure] ?? Number.POSITIVE_INFINITY;
    return spent[measure] >= most || after[measure] > most;
  });
}

/** Narrows an allowance to what a budget has left. */
export function narrow(allowance: Allowance, budget: Budget, spent: Spending, prices: Prices): Allowance {
  const left = (measure: keyof Spending) => Math.max(0, (budget[measure] ?? Number.POSITIVE_INFINITY) - spent[measure]);
  const cpu_ms = Math.min(allowance.cpu_ms, left("cpu_ms"));
  const output_bytes = Math.min(allowance.output_bytes, left("output_bytes"));
  const { cost } = worstCase({ cpu_ms, output_bytes }, prices);
  const share = cost > left("cost") ? left("cost") / cost : 1;
  return {
    cpu_ms: Math.max(1, Math.ceil(prices.cpu_second ? cpu_ms * share : cpu_ms)),
    output_bytes: Math.ceil(prices.output_mb ? output_bytes * share : output_bytes),
  };
}

function priced(cpu_ms: number, output_bytes: number, prices: Prices): Spending {
  const cost = (cpu_ms / 1000) * (prices.cpu_second ?? 0) + (output_bytes / 2 ** 20) * (prices.output_mb ?? 0);
  return { runs: 0, cpu_ms, output_bytes, cost };
}
