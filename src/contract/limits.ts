import { z } from "zod";

const MiB = 1024 * 1024;
const count = z.int().min(1);

export const limitsSchema = z.strictObject({
  timeout_ms: count.describe("Wall-clock time. Time in the queue does not count."),
  cpu_ms: count.nullable().describe("CPU time of all the run's processes together."),
  memory_mb: count.describe("Memory in use by all the run's processes, and by the files that they wrote."),
  stack_mb: count
    .nullable()
    .describe("The main thread's stack. By default the host's; memory_mb on /judge and for compiled languages."),
  processes: count.describe("Processes and threads at once."),
  disk_mb: count.describe("The size of each writable folder."),
  output_bytes: z.int().min(0).describe("Bytes kept of each stream: the head and the tail."),
  artifact_bytes: z.int().min(0).describe("Bytes of files returned, in all."),
});

export type Limits = z.infer<typeof limitsSchema>;
export type Ceilings = Record<keyof Limits, number>;

export const defaultLimits: Limits = {
  timeout_ms: 30_000,
  cpu_ms: null,
  memory_mb: 1024,
  stack_mb: null,
  processes: 128,
  disk_mb: 256,
  output_bytes: 262_144,
  artifact_bytes: 32 * MiB,
};

export const defaultCeilings: Ceilings = {
  timeout_ms: 600_000,
  cpu_ms: 600_000,
  memory_mb: 8192,
  stack_mb: 8192,
  processes: 1024,
  disk_mb: 4096,
  output_bytes: 16 * MiB,
  artifact_bytes: 256 * MiB,
};

/** Bounds that no request or profile can move. */
export const bounds = {
  bodyBytes: 128 * MiB,
  inputs: 1000,
  dataDepth: 200,
  artifacts: 256,
  writtenBytes: 64 * MiB,
  compiledBytes: 64 * MiB,
  cases: 10_000,
} as const;
