import type { Layout } from "../../supervisor/launch-plan.js";
import type { Job } from "../../supervisor/protocol.js";
import type { Limits } from "../contract/limits.js";
import type { Contents } from "./contents.js";
import { toJobLimits } from "./resolve.js";
import { baseEnv, chooseTemplate, takesScript } from "./templates.js";
import type { Profile, RunJob } from "./types.js";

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
  const hasCode = request.code !== undefined;
  const file = contents.program ? `${layout.workspace}/${contents.program}` : `${layout.program}/${profile.file}`;
  const script = [file, ...request.args];
  const takesNotes = hasCode && profile.language === "python";
  const interpreter = [profile.executable, ...profile.args, ...(takesNotes ? [`${layout.kit}/run.py`] : [])];
  const cwd = request.cwd ? `${layout.workspace}/${request.cwd}` : layout.workspace;
  // With no inputs it names an empty folder that all runs share, which spares each run making and removing one.
  const inputsEnv = contents.inputs.length > 0 ? { FUMEHOOD_INPUTS: `${layout.program}/inputs` } : undefined;
  return {
    id,
    profile: profile.name,
    template: plan.mayRunWarm ? chooseTemplate(request, profile, contents) : null,
    directory: plan.directory,
    argv: request.command ? [...request.command, ...request.args] : [...interpreter, ...script],
    script: hasCode && takesScript(profile) ? script : [],
    takesNotes,
    env: { ...baseEnv(profile, layout), ...inputsEnv, PWD: cwd, ...request.env },
    cwd,
    stdin: request.stdin ? `${layout.program}/stdin` : "/dev/null",
    folders: contents.folders,
    inputs: contents.inputs.map(({ name }) => name),
    seeds: contents.seeds.map(({ name, executable }, index) => ({ from: `seeds/${index}`, name, executable })),
    limits: toJobLimits(plan.limits),
    stream,
  };
}
