/** An append-only, hash-chained record. Several processes may write to one folder at once. */
export interface AuditLog {
  /**
   * Appends a record, in the order of the calls, and never rejects. False means that it was lost, and `problem` says why.
   * The fields `v`, `seq`, `time`, `prev` and `hash` are the log's own, as are the types that start with `audit_`.
   */
  write(event: AuditEvent): Promise<boolean>;
  /** Why records cannot be written, or null. After a failure each call tries the log again, so it recovers unaided. */
  problem(): string | null;
  /** The last `limit` records that match (100 by default), oldest first. */
  read(filter?: AuditFilter): Promise<AuditRecord[]>;
  close(): Promise<void>;
}

export interface AuditOptions {
  /** The folder of the `*.jsonl` files. It is made if need be. */
  dir: string;
  /** The size of all files together. 1 GiB by default. */
  maxBytes?: number;
  /** Applied to every string, at any depth, before long ones are cut. */
  redact?: (text: string) => string;
  /** Called when writing starts to fail, and with null when it works again. */
  onProblem?: (problem: string | null) => void;
}

/** Any JSON. A string over 8 KiB is stored as a `CutText`, and bytes as their size and SHA-256. */
export interface AuditEvent {
  type: string;
  [field: string]: unknown;
}

export interface AuditRecord extends AuditEvent {
  v: number;
  seq: number;
  time: string;
  prev: string;
  hash: string;
}

/** The start of a long text, with the size in bytes and the SHA-256 of all of it. */
export interface CutText {
  text: string;
  size: number;
  sha256: string;
}

/** `type`, `session`, `run` and `caller` match the record's top-level field of that name. */
export interface AuditFilter {
  limit?: number;
  type?: string;
  session?: string;
  run?: string;
  caller?: string;
  since?: Date;
  until?: Date;
}
