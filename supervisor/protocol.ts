/** The messages between the service and its supervisor. */

import type { BwrapHost } from "../bwrap/plan.js";

export type Command =
  | { type: "configure"; config: Config }
  | { type: "run"; job: Job }
  | { type: "cancel"; id: string }
  /** The service has collected the run's files. */
  | { type: "release"; id: string }
  /** Starts a template ahead of its first request. */
  | { type: "prepare"; id: string; profile: string; template: string }
  | { type: "ping" };

export type Report =
  | { type: "output"; id: string; stream: Stream; bytes: Uint8Array }
  | { type: "ended"; id: string; outcome: Outcome }
  | { type: "prepared"; id: string; problem: string | null }
  | { type: "warning"; message: string }
  | { type: "pong" };

export type Stream = "stdout" | "stderr";

export interface Config {
  instance: Instance;
  /** The interpreter that runs the sandbox's init. */
  launcher: string;
  /** Null on macOS. */
  bwrap: BwrapHost | null;
  runtimes: Record<string, RuntimeSpec>;
}

/** One service's share of a state directory. Its runs and cgroups carry its id in their names. */
export interface Instance {
  id: string;
  /** Holds `kit`, and the directories of sandboxes that were started ahead. */
  home: string;
  runs: string;
  cgroups: CgroupHome | null;
}

/** The service's own cgroups. Runs get theirs beneath these. */
export type CgroupHome =
  { version: 2; path: string } | { version: 1; memory: string; pids: string; cpuacct: string; cpu: string };

export interface RuntimeSpec {
  readOnly: string[];
  /** The default limits, with which sandboxes are started ahead. */
  limits: JobLimits;
  templates: Record<string, TemplateSpec>;
}

export interface TemplateSpec {
  interpreter: string[];
  env: Record<string, string>;
  /** Modules that the template imports. */
  preload: string[];
  /** A command that each fork starts ahead of its job, and which reads the job itself. */
  prestart: string[];
}

export interface Job {
  id: string;
  profile: string;
  /** Null asks for the cold path. */
  template: string | null;
  /** The run's directory on the host. Every other path is as the program sees it. */
  directory: string;
  argv: string[];
  /** The script and its arguments, when a running interpreter may take them in place of `argv`. */
  script: string[];
  /** Whether the program is the Python runner, which reports the last expression and the exception. */
  takesNotes: boolean;
  env: Record<string, string>;
  cwd: string;
  stdin: string;
  /** Workspace folders to make, parents first. */
  folders: string[];
  inputs: string[];
  /** Files to copy from the run's directory to the workspace. */
  seeds: { from: string; name: string; executable: boolean }[];
  limits: JobLimits;
  stream: boolean;
}

export interface JobLimits {
  timeoutMs: number;
  cpuMs: number | null;
  memoryBytes: number;
  processes: number;
  diskBytes: number;
  /** Files and folders in each writable folder. */
  files: number;
  /** Kept of each stream. */
  outputBytes: number;
  /** Written to both streams together. */
  writtenBytes: number;
}

export type Cause = "timeout" | "cpu_limit" | "memory_limit" | "disk_limit" | "output_limit" | "cancelled";

export type Exit = { code: number; signal: null } | { code: null; signal: string };

export interface Outcome {
  status: "ok" | "error" | "sandbox_error" | Cause;
  exit: Exit | null;
  /** What went wrong, for `sandbox_error`. */
  problem: string | null;
  stdout: KeptOutput;
  stderr: KeptOutput;
  /** Written by the program: hostile. */
  notes: Uint8Array;
  wallMs: number | null;
  cpuMs: number | null;
  peakMemoryBytes: number | null;
  warm: boolean;
  /** A host path to the workspace, good until `release`. Every process of the run is dead. */
  workspace: string | null;
  /** True if there is nothing to collect. */
  workspaceEmpty?: boolean;
}

export interface KeptOutput {
  head: Uint8Array;
  tail: Uint8Array;
  dropped: number;
}
