import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { bounds } from "../../../contract/limits.js";
import type { ProfileInfo } from "../../../contract/profile.js";
import type { Approval, Engine, RunSummary } from "../../../engine/types.js";
import { hasKeys } from "../../../host/settings/governance.js";
import { packageRoot, version } from "../../../package.js";
import { type Defence, describeDefences } from "./defences.js";

export interface ConsoleStart {
  version: string;
  profiles: ProfileInfo[];
  body_bytes: number;
  example: { code: string; input: { name: string; content: string } };
}

export interface Overview {
  now: string;
  problem: string | null;
  kill_switch: boolean;
  running: number;
  queued: number;
  concurrency: number;
  defences: Defence[];
  live: RunSummary[];
  recent: RunSummary[];
  /** How many requests wait for approval. `approvals` has the oldest of them. */
  waiting: number;
  approvals: Approval[];
}

const recentRunsShown = 50;
// Each can hold half a megabyte of a caller's text, and this is sent every second.
const approvalsShown = 10;

/** What stays the same while the service runs. */
export async function consoleStart(engine: Engine): Promise<ConsoleStart> {
  const read = (name: string) => readFile(join(packageRoot, "examples", "sales", name), "utf8");
  return {
    version,
    profiles: [...engine.profiles.values()].map((profile) => profile.info),
    body_bytes: bounds.bodyBytes,
    example: { code: await read("report.py"), input: { name: "sales.csv", content: await read("sales.csv") } },
  };
}

/** The host at one instant. */
export function overview(engine: Engine): Overview {
  const { admin } = engine;
  const state = engine.state();
  const approvals = admin.approvals();
  return {
    now: new Date().toISOString(),
    problem: state.problem,
    kill_switch: admin.killSwitch(),
    running: state.running,
    queued: state.queued,
    concurrency: state.concurrency,
    defences: describeDefences(state, hasKeys(engine.settings)),
    live: admin.liveRuns(),
    recent: admin.recentRuns().slice(0, recentRunsShown),
    waiting: approvals.length,
    approvals: approvals.slice(0, approvalsShown),
  };
}
