export interface RunnerState {
  /** Why no program can run now, or null. */
  problem: string | null;
  backend: "bwrap" | "seatbelt";
  memory: "cgroup" | "watchdog";
  cgroups: { version: 1 | 2 } | { version: null; reason: string };
  warm: { enabled: true } | { enabled: false; reason: string };
  running: number;
  queued: number;
  concurrency: number;
  supervisorPid: number | null;
  supervisorRestarts: number;
}
