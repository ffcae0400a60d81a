import type { Logger } from "pino";
import type { Journal } from "../audit/journal.js";
import type { Settings } from "../host/settings/settings.js";
import type { Accounts } from "../policy/accounts.js";
import type { ActiveCalls } from "../policy/active-calls.js";
import type { Approvals } from "../policy/approvals.js";
import type { Keyring } from "../policy/keys.js";
import type { KillSwitch } from "../policy/kill-switch.js";
import type { Runner } from "../run/types.js";
import type { SessionStore } from "../sessions/types.js";
import type { EngineEvent } from "./types.js";

/** The parts of one engine. Each step of a call's life is a function that takes it. */
export interface Core {
  settings: Settings;
  log: Logger;
  keyring: Keyring;
  journal: Journal;
  runner: Runner;
  store: SessionStore;
  accounts: Accounts;
  approvals: Approvals;
  activeCalls: ActiveCalls;
  killSwitch: KillSwitch;
  phase: "serving" | "draining" | "closed";
  emit(event: EngineEvent): void;
}
