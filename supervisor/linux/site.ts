import type { Confinement, LaunchPlan } from "../launch-plan.js";
import type { Config } from "../protocol.js";
import type { CreateMeter } from "./box.js";

/** What both ways of making a sandbox need. */
export interface Site {
  config: Config;
  seccomp: Uint8Array;
  plan(confinement: Confinement, seccomp: Uint8Array | null): LaunchPlan;
  createMeter: CreateMeter;
  warn(message: string): void;
}
