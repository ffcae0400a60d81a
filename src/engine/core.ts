import type { Logger } from "pino";
import type { Settings } from "../config/settings.js";
import type { Runner } from "../runs/types.js";
import type { SessionStore } from "../sessions/types.js";
import type { Accounts } from "./accounts.js";
import type { Approvals } from "./approvals.js";
import type { Flights } from "./flights.js";
import type { Journal } from "./journal.js";
import type { Keyring } from "./keys.js";
import type { KillSwitch } from "./kill-switch.js";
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
  flights: Flights;
  killSwitch: KillSwitch;
  phase: "serving" | "draining" | "closed";
  emit(event: EngineEvent): void;
}
