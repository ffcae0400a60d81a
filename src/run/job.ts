import type { Layout } from "../../supervisor/launch-plan.js";
import type { Job } from "../../supervisor/protocol.js";
import type { Limits } from "../contract/limits.js";
import type { Profile } from "../host/profiles/types.js";
import type { Contents } from "./contents.js";
import { toJobLimits } from "./resolve.js";
import type { RunJob } from "./types.js";

export interface RunPlan {
  profile: Profile;
  limits: Limits;
  contents: Contents;
  directory: string;
  layout: Layout;
  mayRunWarm: boolean;
}

/** Describes a staged run to the supervisor. */
export function describeJob({ id, request, stream = false }: RunJob, plan: RunPlan): Job {
  const { profile, contents, layout } = plan;
  const { template, argv, script, takesNotes, env, cwd } = contents.program;
  return {
    id,
    profile: profile.name,
    template: plan.mayRunWarm ? template : null,
    directory: plan.directory,
    argv,
    script,
    takesNotes,
    env,
    cwd,
    stdin: request.stdin ? `${layout.program}/stdin` : "/dev/null",
    folders: contents.folders,
    inputs: contents.inputs.map(({ name }) => name),
    seeds: contents.seeds.map(({ name, executable }, index) => ({ from: `seeds/${index}`, name, executable })),
    limits: toJobLimits(plan.limits),
    stream,
  };
}
