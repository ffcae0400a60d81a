import type { Approval, RunSummary } from "./admin.js";
import type { ProfileInfo } from "./profile.js";

export interface ConsoleStart {
  version: string;
  profiles: ProfileInfo[];
  body_bytes: number;
  example: { code: string; input: { name: string; content: string } };
}

export interface Overview {
  now: string;
  problem: string | null;
  kill_switch: boolean;
  running: number;
  queued: number;
  concurrency: number;
  defences: Defence[];
  live: RunSummary[];
  recent: RunSummary[];
  /** How many requests wait for approval. `approvals` has the oldest of them. */
  waiting: number;
  approvals: Approval[];
}

export interface Defence {
  name: string;
  detail: string;
  /** False if this host lacks the defence, or uses a weaker substitute. */
  full: boolean;
}
