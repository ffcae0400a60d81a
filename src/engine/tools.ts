import { admit, sessionFor } from "../policy/admit.js";
import { allowsUrlInputs, listsAllow } from "../policy/allowlist.js";
import { gate } from "../policy/gate.js";
import { fetcherFor } from "../run/inputs.js";
import type { Core } from "./core.js";
import type { Caller, ToolGate } from "./types.js";

/** What the tools need of the gate, beyond runs and files. */
export function createToolGate(core: Core): ToolGate {
  const listsOf = (caller: Caller, sessionId = caller.session) => [
    core.keyring.policyOf(caller).lists,
    ...(sessionId === undefined ? [] : [sessionFor(core, sessionId, caller)]),
  ];
  return {
    allows(tool, caller, session) {
      const lists = listsOf(caller, session);
      if (tool.name === "fetch_url" && core.keyring.policyOf(caller).hosts.length === 0) return false;
      // A built-in profile has the name of its language.
      const profile = tool.profile === undefined ? undefined : { name: tool.profile, language: tool.profile };
      return lists.every((list) => listsAllow(list, tool.name, profile));
    },

    sources(caller, session) {
      const { roots, hosts } = core.keyring.policyOf(caller);
      const reachable = listsOf(caller, session).every(allowsUrlInputs) ? hosts : [];
      return { roots: roots.map(({ given }) => given), hosts: reachable.map(({ given }) => given) };
    },

    fetch: (url, session, call) =>
      admit(core, call, { kind: "change", session }, async (active) => {
        core.accounts.check(active);
        await gate(core, active, { operation: "fetch_url", effects: ["network"], url });
        core.accounts.charge(active);
        return fetcherFor(core, active)(url);
      }),
  };
}
