import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { ConsoleStart, Overview } from "../../../contract/console.js";
import { bounds } from "../../../contract/limits.js";
import { hasKeys } from "../../../host/settings/governance.js";
import { packageRoot, version } from "../../../package.js";
import type { Engine } from "../../../run/engine.js";
import { describeDefences } from "./defences.js";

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
    recent: [],
    waiting: approvals.length,
    approvals: approvals.slice(0, approvalsShown),
  };
}
