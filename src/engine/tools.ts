import { listsAllow } from "../policy/allowlist.js";
import { admit, sessionFor } from "./admit.js";
import type { Core } from "./core.js";
import { gate } from "./gate.js";
import { fetcherFor } from "./inputs.js";
import type { ToolGate } from "./types.js";

/**
 * What the tools need of the gate, beyond runs and files.
 *
 * @example
 * createToolGate(core).allows({ name: "run_bash", profile: "bash" }, caller);
 */
export function createToolGate(core: Core): ToolGate {
  return {
    allows(tool, caller, sessionId = caller.session) {
      const terms = core.keyring.termsOf(caller);
      const lists = sessionId === undefined ? [terms.lists] : [terms.lists, sessionFor(core, sessionId, caller)];
      if (tool.name === "fetch_url" && terms.hosts.length === 0) return false;
      // A built-in profile has the name of its language.
      const profile = tool.profile === undefined ? undefined : { name: tool.profile, language: tool.profile };
      return lists.every((list) => listsAllow(list, tool.name, profile));
    },

    sources(caller) {
      const { roots, hosts } = core.keyring.termsOf(caller);
      return { roots: roots.map(({ given }) => given), hosts: hosts.map(({ given }) => given) };
    },

    fetch: (url, session, call) =>
      admit(core, call, { kind: "change", session }, async (flight) => {
        core.accounts.check(flight);
        await gate(core, flight, { operation: "fetch_url", effects: ["network"], url });
        core.accounts.charge(flight);
        return fetcherFor(core, flight)(url);
      }),
  };
}
