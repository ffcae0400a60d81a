import type { Logger } from "pino";
import type { Approval, RunSummary } from "../contract/admin.js";
import type { RunEvent, RunResult } from "../contract/result.js";
import type { RunRequest } from "../contract/run-request.js";
import type { Change, FileEntry, NewSession, SessionInfo, SessionOptions, WrittenFile } from "../contract/session.js";
import type { Settings } from "../host/settings/settings.js";
import type { Runner } from "../run/types.js";

export type { Approval, RunSummary };

/** What every entrance calls. The gate, budgets and audit log sit inside it; each method throws a `Refusal`. */
export interface Engine {
  readonly settings: Settings;
  readonly log: Logger;
  readonly profiles: Runner["profiles"];
  readonly sessions: Sessions;
  readonly tools: ToolGate;
  readonly admin: Admin;
  /** The caller behind a bearer key or session token. With no keys configured, no key is the anonymous caller. */
  authenticate(key: string | undefined): Caller;
  execute(request: RunRequest, call: Call): Promise<RunResult>;
  cancel(runId: string, call: Call): Promise<void>;
  /** Records a refusal that an entrance made itself, such as a bad body or key. One of the engine's own is skipped. */
  recordRefusal(refusal: { code: string; message: string }, attempt: Attempt): void;
  /** The runner's state; `problem` also covers draining, the kill switch and an unwritable audit log. */
  state(): ReturnType<Runner["state"]>;
  /** Returns a function that ends the subscription. */
  observe(listener: (event: EngineEvent) => void): () => void;
  /** Refuses new runs, and waits for admitted ones. Those left after the grace period are cancelled. */
  drain(graceMs: number): Promise<void>;
  close(): Promise<void>;
}

export interface Caller {
  /** A key's name or fingerprint, never the key. A session's token has the id of the key that made the session. */
  id: string;
  /** Set when the caller holds a session's token. */
  session?: string;
  operator?: boolean;
}

export interface Call {
  caller: Caller;
  requestId?: string;
  signal?: AbortSignal;
  /** The tool on whose behalf the call is made. The gate judges the operation as that tool's. */
  tool?: string;
  /** Given one, the run streams its output. */
  onEvent?: (event: RunEvent) => void;
}

/** As much of a refused call as its entrance knows. A stranger's has no `caller`. */
export interface Attempt extends Partial<Pick<Call, "caller" | "requestId" | "tool">> {
  route: string;
  session?: string;
}

export interface Sessions {
  create(options: SessionOptions, call: Call): Promise<NewSession>;
  get(id: string, call: Call): Promise<SessionInfo>;
  end(id: string, call: Call): Promise<void>;
  abort(id: string, call: Call): Promise<SessionInfo>;
  rollback(id: string, before: string | undefined, call: Call): Promise<FileEntry[]>;
  listFiles(id: string, call: Call): Promise<FileEntry[]>;
  readFile(id: string, name: string, call: Call): Promise<Uint8Array>;
  /** Reads the files that `pick` chooses, as one call. */
  readFiles(
    id: string,
    pick: (files: FileEntry[]) => Promise<FileEntry[]>,
    call: Call,
  ): Promise<{ name: string; bytes: Uint8Array }[]>;
  /** `change` is the new bytes, or makes them from the present ones with no run in between. */
  writeFile(
    id: string,
    name: string,
    change: Uint8Array | ((present: Uint8Array) => Uint8Array),
    call: Call,
  ): Promise<WrittenFile>;
  /** Returns the change's id. */
  deleteFile(id: string, name: string, call: Call): Promise<string>;
  history(id: string, call: Call): Promise<Change[]>;
}

export interface ToolGate {
  /** Whether the allowlists let this caller use a tool, and the built-in profile that it runs on, if any. */
  allows(tool: { name: string; profile?: string }, caller: Caller, session?: string): boolean;
  /** Where this caller's inputs by `path` and `url` may come from. */
  sources(caller: Caller, session?: string): { roots: string[]; hosts: string[] };
  /** Fetches a URL through the gate and the URL guard. */
  fetch(url: string, session: string | undefined, call: Call): Promise<{ bytes: Uint8Array; mediaType: string }>;
}

/** The methods that take a call refuse all but the operator. */
export interface Admin {
  readonly operatorKey: string;
  liveRuns(): RunSummary[];
  recentRuns(): RunSummary[];
  approvals(): Approval[];
  answer(approvalId: string, decision: "allow" | "deny", call: Call): Promise<void>;
  killSwitch(): boolean;
  setKillSwitch(engaged: boolean, call: Call): Promise<void>;
  auditRecords(filter: {
    limit?: number;
    type?: string;
    session?: string;
    run?: string;
    caller?: string;
  }): Promise<object[]>;
}

export type EngineEvent =
  | { type: "run"; profile: string; result: RunResult }
  | { type: "decision"; outcome: "allow" | "deny" | "ask" }
  | { type: "approval"; approval: Approval };
