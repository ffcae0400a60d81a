import type { FileHandle } from "node:fs/promises";
import type { Limits } from "../contract/limits.js";
import type { RunEvent, RunResult } from "../contract/result.js";
import type { RunRequest } from "../contract/run-request.js";
import type { Profile } from "../host/profiles/types.js";
import type { RunnerState } from "../host/state.js";
import type { CheckoutHome, Workspace } from "../sessions/types.js";

/** Queues, stages, supervises and collects runs. It has no opinion on who may run what: the engine has. */
export interface Runner {
  readonly profiles: ReadonlyMap<string, Profile>;
  readonly checkouts: CheckoutHome;
  newRunId(): string;
  /** The profile and limits that a request would get. Throws the Refusal that `run` would. */
  resolve(request: Pick<RunRequest, "language" | "profile" | "limits">): { profile: Profile; limits: Limits };
  /** Throws `busy` if this caller's run with these limits would be refused now. */
  refuseIfBusy(limits: Limits, caller: string): void;
  /** Throws a Refusal when no program was started. An aborted signal gives the status `cancelled`. */
  run(job: RunJob): Promise<RunResult>;
  state(): RunnerState;
  /** Kills what still runs, and leaves nothing behind. */
  close(): Promise<void>;
}

export interface RunJob {
  id: string;
  /** The queue takes turns between callers. */
  caller?: string;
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
