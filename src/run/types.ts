import type { FileHandle } from "node:fs/promises";
import type { Ceilings, Limits } from "../contract/limits.js";
import type { ProfileInfo } from "../contract/profile.js";
import type { RunEvent, RunResult } from "../contract/result.js";
import type { RunRequest } from "../contract/run-request.js";

/** Queues, stages, supervises and collects runs. It has no opinion on who may run what: the engine has. */
export interface Runner {
  readonly profiles: ReadonlyMap<string, Profile>;
  newRunId(): string;
  /** The profile and limits that a request would get. Throws the Refusal that `run` would. */
  resolve(request: Pick<RunRequest, "language" | "profile" | "limits">): { profile: Profile; limits: Limits };
  /** Throws `busy` if a run with these limits would be refused now. */
  refuseIfBusy(limits: Limits): void;
  /** Throws a Refusal when no program was started. An aborted signal gives the status `cancelled`. */
  run(job: RunJob): Promise<RunResult>;
  state(): RunnerState;
  /** Kills what still runs, and leaves nothing behind. */
  close(): Promise<void>;
}

export interface RunJob {
  id: string;
  request: Omit<RunRequest, "inputs">;
  inputs: ResolvedInput[];
  workspace?: Workspace;
  signal?: AbortSignal;
  /** `started` always comes, when the run leaves the queue. Output comes if `stream` is set, up to `output_bytes`. */
  onEvent?: (event: RunEvent) => void;
  stream?: boolean;
}

/** The caller keeps a handle open until the run ends, and closes it. */
export type ResolvedInput = { name: string; bytes: Uint8Array } | { name: string; handle: FileHandle };

/** Writable files that a run starts with. An input of the same name hides one for that run, and leaves it as it was. */
export interface Workspace {
  files: { name: string; path: string; size: number; sha256: string; executable: boolean }[];
  folders: string[];
  /** Called once every process is dead, with all that the workspace then holds. Not called if that is unknown. */
  keep(snapshot: Snapshot): Promise<void>;
}

export interface Snapshot {
  /** Regular files. `path` is readable only during `keep`; a size may be a sparse file's, so bound it first. */
  files: { name: string; path: string; size: number; executable: boolean; changed: boolean }[];
  folders: string[];
  /** False when the workspace held more entries than the collector walks. */
  complete: boolean;
}

export interface Profile {
  name: string;
  language: string;
  /** The interpreter's host path. */
  executable: string;
  args: string[];
  file: string;
  /** Every host path that a run may read. */
  readOnly: string[];
  env: Record<string, string>;
  /** The names in `env` that came from the service's own environment. */
  passedEnv: string[];
  limits: Limits;
  ceilings: Ceilings;
  warm: boolean;
  info: ProfileInfo;
  traits: Traits;
}

/** What decides how a program of this profile is started. */
export interface Traits {
  /** Matches a program that looks for files beside its own. */
  selfReference: RegExp;
  /** Names that the interpreter itself looks for beside the program. */
  neighbours: string[];
  /** Matches variables that an interpreter reads when it starts. */
  startUpEnv: RegExp | null;
  /** Matches a program that could see how its interpreter was started. */
  needsFreshInterpreter: RegExp | null;
  /** A script of the kit with which the interpreter starts ahead of its job. */
  prestart: string | null;
  /** Python's top-level modules. A file of the same name would shadow one. */
  modules: ReadonlySet<string>;
  stack: { wantedBy: RegExp; startUpEnv: RegExp; preload: string[] } | null;
}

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
