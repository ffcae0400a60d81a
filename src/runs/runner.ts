import type { Logger } from "pino";
import type { Settings } from "../config/settings.js";
import type { Runner } from "./types.js";

/** Starts the supervisor. A host with no working sandbox gives a runner whose `state().problem` says why. */
export async function createRunner(_settings: Settings, _log: Logger): Promise<Runner> {
  throw new Error("The run pipeline is not built yet.");
}
