import type { RunnerState } from "../../runs/types.js";

export interface Defence {
  name: string;
  detail: string;
  /** False where this host has only the weaker way to do it. */
  full: boolean;
}

const sandboxes = {
  bwrap: "bubblewrap: namespaces, seccomp, no capabilities.",
  seatbelt: "Seatbelt, with a profile that denies by default.",
};

/**
 * What holds for every run on this host, in an operator's words. A host with no working sandbox runs nothing.
 *
 * @example
 * describeDefences(engine.state(), true).filter((defence) => !defence.full);
 */
export function describeDefences(
  { backend, cgroups, warm }: Pick<RunnerState, "backend" | "cgroups" | "warm">,
  keyed: boolean,
): Defence[] {
  return [
    { name: "Sandbox", full: true, detail: sandboxes[backend] },
    { name: "Network", full: true, detail: "None. No request or profile can turn one on." },
    { name: "Files", full: true, detail: "A private workspace; runtime and inputs read-only." },
    cgroups.version === null
      ? {
          name: "Memory",
          full: false,
          detail: `A watchdog samples it, so a run can overshoot briefly. ${cgroups.reason}`,
        }
      : { name: "Memory", full: true, detail: `The kernel holds each run to its limit (cgroup v${cgroups.version}).` },
    warm.enabled
      ? { name: "Warm start", full: true, detail: "A new fork of a template that sees no request." }
      : { name: "Warm start", full: false, detail: `Off, so runs start more slowly. ${warm.reason}` },
    keyed
      ? { name: "Callers", full: true, detail: "Each needs an API key or a session's token." }
      : { name: "Callers", full: false, detail: "No API keys: any process on this machine may call." },
  ];
}
