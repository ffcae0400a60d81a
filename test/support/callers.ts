import { expect } from "vitest";
import type { Service } from "./index.js";

export const bash = (code: string, more = {}) => ({ language: "bash", code, ...more });

/** The key of the caller called `name`. */
export const keyOf = (name: string) => `${name}-key-of-this-test`;

export function keysFor(policies: Record<string, object>) {
  return Object.fromEntries(Object.entries(policies).map(([name, policy]) => [name, { key: keyOf(name), ...policy }]));
}

/** Calls made with one key or token. Each resolves to the answer, with `outcome`: its refusal code, or its status. */
export function callerOf(service: Service, key: string | null) {
  async function call(method: string, path: string, body?: unknown, options = {}) {
    const answer = await service.call(method, path, body, { key, ...options });
    return { ...answer, outcome: answer.body?.error?.code ?? answer.body?.status ?? answer.status };
  }
  return {
    call,
    run: (request: object | string, options = {}) =>
      call("POST", "/execute", typeof request === "string" ? bash(request) : request, options),
    /** Makes a session, and gives its token's calls. */
    async session(options = {}) {
      const { status, body } = await call("POST", "/sessions", options);
      expect(status, JSON.stringify(body)).toBe(201);
      const holder = callerOf(service, body.token);
      const path = `/sessions/${body.id}`;
      const file = (method: string, name: string, text?: string) =>
        holder.call(method, `${path}/files/${name}`, text === undefined ? undefined : Buffer.from(text));
      return { ...holder, id: body.id, token: body.token, path, file };
    },
  };
}

export function operatorOf(service: Service) {
  const operator = callerOf(service, service.operatorKey);
  const list = async (what: string) => (await operator.call("GET", `/admin/${what}`)).body;
  async function approval() {
    await expect.poll(() => list("approvals")).not.toEqual([]);
    return (await list("approvals"))[0];
  }
  return {
    ...operator,
    list,
    approval,
    /** Answers the next waiting call, and returns it. */
    async answer(decision: string) {
      const waiting = await approval();
      expect((await operator.call("POST", `/admin/approvals/${waiting.id}`, { decision })).status).toBe(200);
      return waiting;
    },
    /** Waits until the live runs are in these states, and returns them. */
    async runs(...states: string[]) {
      await expect.poll(async () => (await list("runs")).map(({ state }) => state)).toEqual(states);
      return list("runs");
    },
  };
}
