import type { Logger } from "pino";
import type { Journal } from "../audit/journal.js";
import type { Approval } from "../contract/admin.js";
import type { JudgeResult } from "../contract/judge.js";
import type { RunResult } from "../contract/result.js";
import type { Settings } from "../host/settings/settings.js";
import type { Accounts } from "./accounts.js";
import type { ActiveCalls } from "./active-calls.js";
import type { Approvals } from "./approvals.js";
import type { Keyring } from "./keys.js";
import type { KillSwitch } from "./kill-switch.js";
import type { SessionRecords } from "./session-records.js";

/** The parts of an engine that admit, judge and stop calls. */
export interface PolicyCore {
  settings: Settings;
  log: Logger;
  keyring: Keyring;
  journal: Journal;
  store: SessionRecords;
  accounts: Accounts;
  approvals: Approvals;
  activeCalls: ActiveCalls;
  killSwitch: KillSwitch;
  /** The sandboxes that live sessions keep between runs. */
  leases: { kill(): Promise<void> };
  phase: "serving" | "draining" | "closed";
  emit(event: EngineEvent): void;
}

export type EngineEvent =
  | { type: "run"; profile: string; result: RunResult | JudgeResult }
  | { type: "decision"; outcome: "allow" | "deny" | "ask" }
  | { type: "approval"; approval: Approval };
