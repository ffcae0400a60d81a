import type { Layout } from "../../supervisor/launch-plan.js";
import type { TemplateSpec } from "../../supervisor/protocol.js";
import type { Profile } from "../host/profiles/types.js";
import type { RunJob } from "./types.js";

/** Patterns run on the event loop, so they see this much of a program and no more. */
const SCANNED_CHARACTERS = 256 * 1024;

/** The files and folders that a run starts with: its inputs, and its session's entries. */
export interface WorkspaceNames {
  has(name: string): boolean;
  names(): Iterable<string>;
  hasInputs: boolean;
}

/** How a request's program is started. */
export interface Program {
  /** One of `templatesOf`, or null for a new sandbox. A caller with no warm path ignores it. */
  template: string | null;
  argv: string[];
  /** What a running interpreter is handed in place of `argv`. Empty if it must exec `argv`. */
  script: string[];
  env: Record<string, string>;
  cwd: string;
  takesNotes: boolean;
  /** The program's text, to be staged read-only in `layout.program`. */
  source: { name: string; bytes: Uint8Array } | null;
  /** The program's own file in the workspace. Its bytes are never returned or saved. */
  copy: { name: string; bytes: Uint8Array; placed: "by init" | "by the runtime" } | null;
}

type Request = RunJob["request"];

export function planProgram(request: Request, profile: Profile, layout: Layout, workspace: WorkspaceNames): Program {
  const source = request.code === undefined ? null : { name: profile.file, bytes: Buffer.from(request.code) };
  const name = placeProgram(request.code, profile, workspace);
  const script = [name ? `${layout.workspace}/${name}` : `${layout.program}/${profile.file}`, ...request.args];
  const takesNotes = source !== null && profile.language === "python";
  const interpreter = [profile.executable, ...profile.args, ...(takesNotes ? [`${layout.kit}/python/run.py`] : [])];
  const cwd = request.cwd ? `${layout.workspace}/${request.cwd}` : layout.workspace;
  // With no inputs it names an empty folder that all runs share, which spares each run making and removing one.
  const inputsEnv = workspace.hasInputs ? { FUMEHOOD_INPUTS: `${layout.program}/inputs` } : undefined;
  return {
    template: chooseTemplate(request, profile, workspace),
    argv: request.command ? [...request.command, ...request.args] : [...interpreter, ...script],
    script: source && takesScript(profile) ? script : [],
    env: { ...baseEnv(profile, layout), ...inputsEnv, PWD: cwd, ...request.env },
    cwd,
    takesNotes,
    source,
    copy: source && name ? { name, bytes: source.bytes, placed: "by init" } : null,
  };
}

/** The workspace is empty but for the inputs, unless the program or its interpreter looks for files beside it. */
function placeProgram(code: string | undefined, { file, traits }: Profile, workspace: WorkspaceNames): string | null {
  if (code === undefined) return null;
  const looksAround =
    traits.selfReference.test(code.slice(0, SCANNED_CHARACTERS)) ||
    traits.neighbours.some((name) => workspace.has(name));
  if (!looksAround) return null;
  let name = file;
  while (workspace.has(name)) name = `_${name}`;
  return name;
}

/**
 * A profile's templates. `bare` is an interpreter with nothing imported, and can also exec any command. `stack` has
 * the data libraries imported. The forks of `started` exec the profile's interpreter ahead of their job.
 */
export function templatesOf(profile: Profile, launcher: string, layout: Layout): Record<string, TemplateSpec> {
  const { prestart, stack } = profile.traits;
  const interpreter = [profile.language === "python" ? profile.executable : launcher];
  const bare = { interpreter, env: baseEnv(profile, layout), preload: [], prestart: [] };
  return {
    bare,
    ...(stack ? { stack: { ...bare, preload: stack.preload } } : {}),
    ...(prestart ? { started: { ...bare, prestart: [profile.executable, `${layout.kit}/${prestart}`] } } : {}),
  };
}

function baseEnv(profile: Profile, layout: Layout): Record<string, string> {
  return {
    ...profile.env,
    HOME: layout.home,
    PWD: layout.workspace,
    TMPDIR: layout.tmp,
    PYTHONPATH: [profile.env.PYTHONPATH, `${layout.kit}/python/site`].filter(Boolean).join(":"),
    FUMEHOOD_INPUTS: `${layout.kit}/no-inputs`,
    FUMEHOOD_WORKSPACE: layout.workspace,
  };
}

/** The fastest template whose run could not be told from a cold one, or null if there is none. */
function chooseTemplate({ code, env }: Request, profile: Profile, workspace: WorkspaceNames): string | null {
  const { startUpEnv, needsFreshInterpreter, prestart, stack } = profile.traits;
  if (!profile.warm) return null;
  if (code === undefined || !takesScript(profile)) return "bare";

  if (code.length > SCANNED_CHARACTERS) return null;
  const variables = Object.keys(env);
  if (variables.some((name) => startUpEnv?.test(name)) || needsFreshInterpreter?.test(code)) return null;
  if (prestart) return "started";

  const names = [...workspace.names()];
  if (names.some((name) => profile.traits.modules.has(moduleNameOf(name)))) return null;
  if (!stack?.wantedBy.test(code)) return "bare";
  const configuresStack =
    [code, ...variables].some((text) => stack.startUpEnv.test(text)) ||
    names.some((name) => name.endsWith("matplotlibrc"));
  return configuresStack ? "bare" : "stack";
}

/** Whether a running interpreter can be handed the program. An operator's arguments only work on a new one. */
function takesScript({ language, args, traits }: Profile): boolean {
  return args.length === 0 && (language === "python" || traits.prestart !== null);
}

function moduleNameOf(file: string): string {
  return /^(\w+)(\/__init__)?(\.[^/]+)?\.(py|pyc|so)$/.exec(file)?.[1] ?? "";
}
