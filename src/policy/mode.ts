import { type Mode, modes } from "../contract/session.js";
import type { Action, Effect, Verdict } from "./types.js";

export const defaultMode: Mode = "accept-edits";

const asksFor: Record<Mode, Effect[]> = {
  ask: ["mutate", "network", "write"],
  "accept-edits": ["mutate", "network"],
  unattended: [],
};

const wording: Record<Effect, string> = {
  read: "changes nothing",
  write: "can change the session's files",
  network: "fetches from the network",
  mutate: "is irreversible",
};

/** Judges a call by its side effects. */
export function modeRule({ mode, effects }: Action): Verdict {
  const asked = asksFor[mode].find((effect) => effects.includes(effect));
  if (asked) return { outcome: "ask", reason: `This call ${wording[asked]}, and the mode is ${mode}.`, by: "mode" };
  return { outcome: "allow", reason: `The mode ${mode} allows ${effects.join(" and ") || "an undo"}.`, by: "mode" };
}

/** Nobody is there to answer in `unattended`, so what would be asked is refused. */
export function refuseIfUnattended(verdict: Verdict, mode: Mode): Verdict {
  if (verdict.outcome !== "ask" || mode !== "unattended") return verdict;
  return { ...verdict, outcome: "deny", reason: `${verdict.reason} That needs approval, and the mode is unattended.` };
}

/** The stricter of two modes, or the first if no ceiling is given. */
export function stricter(mode: Mode, ceiling: Mode | undefined): Mode {
  return ceiling !== undefined && modes.indexOf(ceiling) < modes.indexOf(mode) ? ceiling : mode;
}
