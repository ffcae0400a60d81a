import { visible } from "../src/contract/visible.js";
import { runnerSettings } from "../src/host/settings/runner.js";
import type { Settings } from "../src/host/settings/settings.js";
import { inspectHost } from "./inspect.js";
import { openLab } from "./lab.js";
import { guarantees, judge, type Verdict } from "./suite.js";

export interface Row extends Verdict {
  path: "warm" | "cold";
  guarantee: string;
  probe: string;
  promise: string;
}

export interface Report {
  backend: string;
  memory: string;
  /** Why the warm path was not tried, or null. */
  warm_unavailable: string | null;
  passed: number;
  failed: number;
  skipped: number;
  probes: Row[];
}

/** Runs every probe on each path that this host has, with the operator's sandbox settings and a state of its own. */
export async function runConformance(given: Settings, onRow: (row: Row) => void, signal: AbortSignal): Promise<Report> {
  const { state, profiles } = await inspectHost(given);
  const python = profiles.get("python")?.executable ?? "";
  const sandboxKeys = Object.keys(runnerSettings).filter((key) => key !== "state_dir") as (keyof Settings)[];
  const settings = Object.fromEntries(sandboxKeys.map((key) => [key, given[key]]));
  const probes: Row[] = [];
  for (const path of state.warm.enabled ? (["warm", "cold"] as const) : (["cold"] as const)) {
    const lab = await openLab({ python, settings: { ...settings, warm: path === "warm" } });
    try {
      for (const guarantee of guarantees) {
        for (const probe of guarantee.probes) {
          signal.throwIfAborted();
          const row = {
            path,
            guarantee: guarantee.name,
            probe: probe.id,
            promise: probe.promise,
            ...(await judge(probe, lab)),
          };
          probes.push(row);
          onRow(row);
        }
      }
    } finally {
      await lab.close();
    }
  }
  const count = (verdict: Row["verdict"]): number => probes.filter((row) => row.verdict === verdict).length;
  const counts = { passed: count("passed"), failed: count("failed"), skipped: count("skipped") };
  return {
    backend: state.backend,
    memory: state.memory,
    warm_unavailable: state.warm.enabled ? null : state.warm.reason,
    ...counts,
    probes,
  };
}

/** Gives a function that turns each row into lines of the table, with a heading where the guarantee changes. */
export function createTable(): (row: Row) => string {
  let last = "";
  return ({ path, guarantee, probe, promise, verdict, reason }) => {
    const heading = `\n${guarantee} (${path} path)\n`;
    const lines = `${heading === last ? "" : heading}  ${(verdict === "failed" ? "FAILED" : verdict).padEnd(8)}${probe.padEnd(24)}${promise}\n`;
    last = heading;
    return reason === null ? lines : `${lines}${" ".repeat(34)}${visible(reason)}\n`;
  };
}
