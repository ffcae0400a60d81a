import type { Action, RunArguments } from "../../src/policy/types.js";

export function action(parts: Partial<Action> = {}): Action {
  const who = { tool: null, caller: "ada", session: null, mode: "accept-edits" } as const;
  return { operation: "execute", effects: ["read"], ...who, ...parts };
}

/** A bash run, unless `run` says otherwise. */
export function runAction(run: Partial<RunArguments>, parts: Partial<Action> = {}): Action & { run: RunArguments } {
  const whole = { language: "bash", profile: "bash", args: [], env: {}, limits: {}, inputs: [], ...run };
  return { ...action(parts), run: whole };
}
