import type { Defence } from "../../../contract/console.js";
import { backends } from "../../../host/backends.js";
import type { RunnerState } from "../../../host/state.js";

/** What holds for every run on this host, in an operator's words. */
export function describeDefences(
  { problem, backend, memory, cgroups, warm }: Pick<RunnerState, "problem" | "backend" | "memory" | "cgroups" | "warm">,
  keyed: boolean,
): Defence[] {
  return [
    {
      name: "Sandbox",
      full: problem === null,
      detail: problem === null ? backends[backend].enforces : "No program can start now.",
    },
    { name: "Network", full: true, detail: "None. No request or profile can turn one on." },
    { name: "Files", full: true, detail: "A private workspace; runtime and inputs read-only." },
    cgroups.version === null
      ? {
          name: "Memory",
          full: false,
          detail: `A watchdog samples it, so a run can overshoot briefly. No cgroup: ${sentence(cgroups.reason)}`,
        }
      : {
          name: "Memory",
          full: true,
          detail: `${memory === "cgroup" ? "The kernel holds each run to its limit" : "A watchdog samples it, and the kernel bounds an overshoot"} (cgroup v${cgroups.version}).`,
        },
    warm.enabled
      ? { name: "Warm start", full: true, detail: "A new fork of a template that sees no request." }
      : { name: "Warm start", full: false, detail: `Runs start cold: ${sentence(warm.reason)}` },
    keyed
      ? { name: "Callers", full: true, detail: "Each needs an API key or a session's token." }
      : { name: "Callers", full: false, detail: "No API keys: any process on this machine may call." },
  ];
}

function sentence(reason: string): string {
  return reason.endsWith(".") ? reason : `${reason}.`;
}
