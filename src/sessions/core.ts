import type { Call } from "../contract/call.js";
import type { Change, FileEntry, NewSession, SessionInfo, SessionOptions, WrittenFile } from "../contract/session.js";
import type { PolicyCore } from "../policy/core.js";
import type { SessionStore } from "./types.js";

/** The parts of an engine that calls on sessions need. */
export interface SessionCore extends PolicyCore {
  store: SessionStore;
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
