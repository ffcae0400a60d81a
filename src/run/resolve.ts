import type { StepLimits } from "../../supervisor/protocol.js";
import { Refusal } from "../contract/errors.js";
import { bounds, type Limits } from "../contract/limits.js";
import type { RunRequest } from "../contract/run-request.js";
import { quote } from "../contract/text.js";
import type { Profile } from "../host/profiles/types.js";

const MiB = 1024 * 1024;

export function resolveRequest(
  request: Pick<RunRequest, "language" | "profile" | "limits">,
  profiles: ReadonlyMap<string, Profile>,
): { profile: Profile; limits: Limits } {
  const name = request.profile ?? request.language;
  const profile = profiles.get(name);
  if (!profile) {
    const message = `There is no profile named ${quote(name)}. This host has ${[...profiles.keys()].join(", ")}.`;
    throw new Refusal("invalid_request", message, { field: "profile" });
  }
  const limits = { ...profile.limits };
  for (const key of Object.keys(limits) as (keyof Limits)[]) {
    const value = request.limits[key];
    if (value === undefined || value === null) continue;
    if (value > profile.ceilings[key]) {
      const message = `limits.${key} is ${value}; this host allows at most ${profile.ceilings[key]}.`;
      throw new Refusal("invalid_request", message, { field: `limits.${key}` });
    }
    limits[key] = value;
  }
  return { profile, limits };
}

export function toStepLimits(limits: Limits): StepLimits {
  return {
    timeoutMs: limits.timeout_ms,
    cpuMs: limits.cpu_ms,
    memoryBytes: limits.memory_mb * MiB,
    processes: limits.processes,
    diskBytes: limits.disk_mb * MiB,
    files: fileLimit(limits),
    outputBytes: limits.output_bytes,
    writtenBytes: bounds.writtenBytes,
  };
}

/** One for each page, as many as could hold data, and room for a request's inputs on the smallest disk. */
export function fileLimit({ disk_mb }: Limits): number {
  return Math.max(4096, disk_mb * 256);
}
