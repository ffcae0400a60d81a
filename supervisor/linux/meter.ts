import type { JobLimits } from "../protocol.js";
import type { Usage } from "../sandbox.js";

/** Limits and measures a run's processes as a whole: a cgroup, or else the watchdog. */
export interface Meter {
  readonly sampleMs: number;
  /** Called once, before the program is released. False if the waiting process is over the limits already. */
  begin(limits: JobLimits): boolean;
  /** `fileBytes` is what the run's writable folders hold. They are in memory. */
  measure(fileBytes: number): Omit<Usage, "disk"> | Promise<Omit<Usage, "disk">>;
  dispose(): Promise<void>;
}
