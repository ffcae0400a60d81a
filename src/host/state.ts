import type { BackendName } from "../../supervisor/protocol.js";

export type Ability = { enabled: true } | { enabled: false; reason: string };

export interface RunnerState {
  /** Why no program can run now, or null. */
  problem: string | null;
  /** The host's. `problem`, `memory`, `warm` and `overlay` are of this one. */
  backend: BackendName;
  memory: "cgroup" | "watchdog";
  cgroups: { version: 1 | 2 } | { version: null; reason: string };
  warm: Ability;
  /** Whether a session's files are mounted under an overlay. Otherwise each run gets a copy. */
  overlay: Ability;
  running: number;
  queued: number;
  concurrency: number;
  supervisorPid: number | null;
  supervisorRestarts: number;
}
