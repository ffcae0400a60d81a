import type { Filtering } from "../../bwrap/plan.js";
import type { Confinement, LaunchPlan } from "../launch-plan.js";
import type { Config } from "../protocol.js";
import type { CreateMeter } from "./box.js";

/** What both ways of making a sandbox need. */
export interface Site {
  config: Config;
  /** A fork inherits the template's filter and adds a short one, which loads much faster than the whole list. */
  filters: Record<"cold" | "template" | "fork", Uint8Array>;
  plan(confinement: Confinement, filtering: Filtering): LaunchPlan;
  createMeter: CreateMeter;
  warn(message: string): void;
}
