import type { Profile } from "../profiles/types.js";
import type { Settings } from "../settings/settings.js";
import type { Runtime } from "../setup/runtime.js";
import type { RunnerState } from "../state.js";
import type { HostFacts } from "./facts.js";

/** What a service with these settings would find on this host. */
export interface Observation {
  settings: Pick<Settings, "python" | "warm" | "cgroups" | "runtime_dir">;
  facts: HostFacts;
  runtime: Runtime | null;
  state: (RunnerState & { problem: null }) | { problem: string };
  /** Each backend that a profile has: null, or why it does not work. */
  backends: Partial<Record<RunnerState["backend"], string | null>>;
  profiles: Profile[];
  /** For each profile that was tried: null, or how its run went wrong. */
  trials: Record<string, string | null>;
  exposures: string[];
  /** How many of the host's variables look like secrets. */
  secretVariables: number;
}
