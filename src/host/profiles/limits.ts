import type { Ceilings, Limits } from "../../contract/limits.js";
import { backends } from "../backends.js";
import type { Profile } from "./types.js";

type Bounds = { limits: Limits; ceilings: Ceilings };
type Changes = { limits?: Partial<Limits> | undefined; ceilings?: Partial<Limits> | undefined };

/** Lays an operator's limits and ceilings over others. A ceiling also binds a request that names no limit. */
export function layOver(backend: Profile["backend"], base: Bounds, changes: Changes): Bounds {
  const [limits, ceilings] = [{ ...base.limits }, { ...base.ceilings }];
  for (const key of Object.keys(ceilings) as (keyof Limits)[]) {
    ceilings[key] = changes.ceilings?.[key] ?? ceilings[key];
    if (key === "stack_mb") ceilings[key] = Math.min(ceilings[key], backends[backend].maxStackMb);
    const value = changes.limits?.[key] ?? limits[key] ?? (key === "cpu_ms" ? changes.ceilings?.cpu_ms : null);
    if (value != null) limits[key] = Math.min(value, ceilings[key]);
  }
  return { limits, ceilings };
}

/** The changed ceilings bind its compiler too. */
export function withLimits(profile: Profile, changes: Changes): Profile {
  const { compiler, info } = profile;
  const bounds = layOver(profile.backend, profile, changes);
  const compiling = compiler && { ...compiler, profile: withLimits(compiler.profile, { ceilings: changes.ceilings }) };
  return { ...profile, ...bounds, info: { ...info, ...bounds }, compiler: compiling };
}
