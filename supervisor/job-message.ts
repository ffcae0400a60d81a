import { constants } from "node:os";
import type { Exit, Job } from "./protocol.js";

export function encodeJob(job: Job): Buffer {
  return encodeFields({
    id: [job.id],
    argv: job.argv,
    script: job.script,
    notes: job.takesNotes ? [1] : [],
    env: Object.entries(job.env).map(([name, value]) => `${name}=${value}`),
    cwd: [job.cwd],
    stdin: [job.stdin],
    folder: job.folders,
    input: job.inputs,
    seed: job.seeds.flatMap(({ from, name, executable }) => [from, name, executable ? "755" : "644"]),
    processes: [job.limits.processes],
    disk: [job.limits.diskBytes],
    timeout_ms: [job.limits.timeoutMs],
    cpu_ms: job.limits.cpuMs === null ? [] : [job.limits.cpuMs],
  });
}

/**
 * A message as the code inside reads it: eight digits of length, then `key=value` fields that each end in NUL. Parsing
 * this needs no import, which JSON would.
 */
export function encodeFields(fields: Record<string, readonly (string | number)[]>): Buffer {
  let text = "";
  for (const [key, values] of Object.entries(fields)) {
    for (const value of values) {
      if (`${value}`.includes("\0")) throw new Error(`the job's ${key} holds a NUL character`);
      text += `${key}=${value}\0`;
    }
  }
  return Buffer.from(`${Buffer.byteLength(text)}`.padStart(8, "0") + text);
}

/** Reads a POSIX wait status, which tells death by signal n from `exit(128 + n)`. */
export function decodeWaitStatus(status: number): Exit {
  const number = status & 0x7f;
  if (number === 0) return { code: (status >> 8) & 0xff, signal: null };
  const name = Object.entries(constants.signals).find(([, value]) => value === number)?.[0];
  return { code: null, signal: name ?? `SIG${number}` };
}
