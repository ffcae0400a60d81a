import type { Layout } from "../../supervisor/launch-plan.js";
import type { TemplateSpec } from "../../supervisor/protocol.js";
import { type Contents, SCANNED_CHARACTERS } from "./contents.js";
import type { Profile, RunJob } from "./types.js";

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

export function baseEnv(profile: Profile, layout: Layout): Record<string, string> {
  return {
    ...profile.env,
    HOME: layout.home,
    PWD: layout.workspace,
    TMPDIR: layout.tmp,
    PYTHONPATH: [profile.env.PYTHONPATH, `${layout.kit}/site`].filter(Boolean).join(":"),
    FUMEHOOD_INPUTS: `${layout.kit}/no-inputs`,
    FUMEHOOD_WORKSPACE: layout.workspace,
  };
}

/** The fastest template whose run could not be told from a cold one, or null if there is none. */
export function chooseTemplate({ code, env }: RunJob["request"], profile: Profile, contents: Contents): string | null {
  const { startUpEnv, needsFreshInterpreter, prestart, stack } = profile.traits;
  if (!profile.warm) return null;
  if (code === undefined || !takesScript(profile)) return "bare";

  if (code.length > SCANNED_CHARACTERS) return null;
  const variables = Object.keys(env);
  if (variables.some((name) => startUpEnv?.test(name)) || needsFreshInterpreter?.test(code)) return null;
  if (prestart) return "started";

  const names = [...contents.inputs, ...contents.seeds].map(({ name }) => name);
  if (names.some((name) => profile.traits.modules.has(moduleNameOf(name)))) return null;
  if (!stack?.wantedBy.test(code)) return "bare";
  const configuresStack =
    [code, ...variables].some((text) => stack.startUpEnv.test(text)) ||
    names.some((name) => name.endsWith("matplotlibrc"));
  return configuresStack ? "bare" : "stack";
}

/** Whether a running interpreter can be handed the program. An operator's arguments only work on a new one. */
export function takesScript({ language, args, traits }: Profile): boolean {
  return args.length === 0 && (language === "python" || traits.prestart !== null);
}

function moduleNameOf(file: string): string {
  return /^(\w+)(\/__init__)?(\.[^/]+)?\.(py|pyc|so)$/.exec(file)?.[1] ?? "";
}
