import type { Exit, Job, Stream } from "./protocol.js";

/** A platform's way to make sandboxes. */
export interface Backend {
  /** A fresh sandbox for this job, in which no caller's code has run. Rejects if it cannot be confined. */
  acquire(job: Job): Promise<Sandbox>;
  prepare(profile: string, template: string): Promise<void>;
  /** Ends what was started ahead. */
  close(): Promise<void>;
}

/** Takes one job, once. */
export interface Sandbox {
  readonly warm: boolean;
  /** A host path, good until `dispose`. Null until the job's files are all in it: half of them is not a result. */
  readonly workspace: string | null;
  /** How often `measure` should be called. */
  readonly sampleMs: number;
  /**
   * Runs the job, and resolves when every one of its processes is dead and all output has been passed on. The exit is
   * null if the program's end was not seen. `onOutput` must copy the bytes that it keeps.
   */
  run(
    job: Job,
    onOutput: (stream: Stream, bytes: Uint8Array) => void,
  ): Promise<{ exit: Exit | null; notes: Uint8Array }>;
  measure(): Usage | Promise<Usage>;
  kill(): void;
  dispose(): Promise<void>;
}

/** A figure that could not be measured is null. */
export interface Usage {
  cpuMs: number | null;
  /** The most memory known to have been in use. */
  peakMemoryBytes: number | null;
  outOfMemory: boolean;
  /** `full` means that writes fail. `over` means that only a kill will stop them. */
  disk: "free" | "full" | "over";
  /** True if the workspace is known to hold nothing. */
  workspaceEmpty?: boolean;
}
