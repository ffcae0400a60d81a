import { denyList, sandboxMaking, unmeteredMemory } from "../../bwrap/deny-list.js";
import { type BwrapHost, planLaunch } from "../../bwrap/plan.js";
import { compileFilter } from "../../bwrap/seccomp.js";
import type { Config, RuntimeSpec } from "../protocol.js";
import type { Backend } from "../sandbox.js";
import { Cgroups } from "./cgroup.js";
import { ColdSource } from "./cold.js";
import type { Meter } from "./meter.js";
import type { Site } from "./site.js";
import { WarmSource } from "./warm.js";
import { createWatchdog } from "./watchdog.js";

export function createSite(config: Config, host: BwrapHost, warn: (message: string) => void): Site {
  const { cgroups, id } = config.instance;
  const rules = cgroups ? denyList : [...denyList, unmeteredMemory];
  const groups = cgroups && new Cgroups(cgroups, id);
  const watched = new Map<Meter, number>();
  return {
    config,
    warn,
    filters: {
      cold: compileFilter([...sandboxMaking, ...rules], process.arch),
      template: compileFilter(rules, process.arch),
      fork: compileFilter(sandboxMaking, process.arch),
    },
    plan: (confinement, filtering) => planLaunch(confinement, host, filtering),
    createMeter: async (init, program, usual) =>
      groups ? groups.meter(program, usual) : createWatchdog(init, program, watched),
  };
}

/** Nothing is started for a profile until it is first used. */
export function createLinuxBackend(site: Site): Backend {
  const cold = new Map<string, ColdSource>();
  const warm = new Map<string, WarmSource>();
  let closed = false;

  function runtimeOf(profile: string): RuntimeSpec {
    const runtime = site.config.runtimes[profile];
    if (closed) throw new Error("the supervisor is shutting down");
    if (!runtime) throw new Error(`there is no profile named ${profile}`);
    return runtime;
  }

  function coldSource(profile: string): ColdSource {
    const runtime = runtimeOf(profile);
    const source = cold.get(profile) ?? new ColdSource(site, runtime);
    cold.set(profile, source);
    return source;
  }

  function warmSource(profile: string, template: string): WarmSource {
    const runtime = runtimeOf(profile);
    const spec = runtime.templates[template];
    if (!spec) throw new Error(`the profile ${profile} has no template named ${template}`);
    const source = warm.get(`${profile}/${template}`) ?? new WarmSource(site, runtime, spec);
    warm.set(`${profile}/${template}`, source);
    return source;
  }

  return {
    async acquire(job) {
      const box = job.template === null ? null : await warmSource(job.profile, job.template).take();
      return box ?? coldSource(job.profile).take(job);
    },
    async prepare(profile, template) {
      const source = warmSource(profile, template);
      await source.started.catch(async (error: Error) => {
        warm.delete(`${profile}/${template}`);
        await source.close();
        throw error;
      });
    },
    async close() {
      closed = true;
      await Promise.allSettled([...cold.values(), ...warm.values()].map((source) => source.close()));
    },
  };
}
