import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createClient } from "../../clients/typescript/index.js";
import { findProgram } from "../../src/host/setup/host.js";
import { type Fleet, key, names, startFleet } from "./fleet.js";

type Session = { id: string; token: string; host: string };

const haproxy = findProgram("haproxy") ?? findProgram("/usr/sbin/haproxy");
const code = "print('on ' + open('host.txt').read())";
let fleet: Fleet;
let sessions: Session[];

describe.skipIf(!haproxy)("three hosts behind HAProxy", () => {
  beforeAll(async () => {
    fleet = await startFleet(`${haproxy}`);
    sessions = await Promise.all(
      names.map(async (host) => {
        const { id, token } = (await fleet.hosts[host].call("POST", "/sessions", {})).body;
        await fleet.hosts[host].call("PUT", `/sessions/${id}/files/host.txt`, Buffer.from(host));
        return { id, token, host };
      }),
    );
  });
  afterAll(() => fleet?.close());

  const entrances: Record<string, (session: Session) => Promise<unknown>> = {
    "its path": async ({ id }) => `on ${(await fleet.call("GET", `/sessions/${id}/files/host.txt`)).body}`,
    "its token": ({ token }) => fleet.execute({ code }, { key: token }),
    "the query": ({ id }) => fleet.call("POST", `/execute?session=${id}`, { code }),
    "a JSON body": ({ id }) => fleet.execute({ code, data: { session: sessions[0]?.id }, session: id }),
    "the start of a large JSON body": ({ id }) => fleet.execute({ session: id, code, stdin: "x".repeat(1 << 20) }),
    "a form, after a binary file": ({ id }) => {
      const form = new FormData();
      form.set("inputs", new Blob([new Uint8Array(50_000)]), "zeros.bin");
      form.set("code", code);
      form.set("session", id);
      return fleet.execute(form);
    },
    "the client library": ({ id }) => createClient({ url: fleet.url, key }).session(id).run({ code }),
    "a tool call": ({ id }) => fleet.call("POST", `/tools/python_report?session=${id}`, { code }),
    MCP: async ({ token }) => {
      const client = await connectMcp(token);
      return client.callTool({ name: "python_report", arguments: { code } }).finally(() => client.close());
    },
    "Dify's API": ({ token }) =>
      fleet.call(
        "POST",
        "/v1/sandbox/run",
        { language: "python3", code },
        { key: null, headers: { "x-api-key": token } },
      ),
    "SandboxFusion's API": ({ token }) => fleet.call("POST", "/run_code", { language: "python", code }, { key: token }),
  };

  test.each(Object.entries(entrances))("a session reaches its host by %s", async (_, send) => {
    // Twice in a row, which no rotation of hosts gets right by luck.
    for (const session of sessions.flatMap((session) => [session, session])) {
      expect(JSON.stringify(await send(session))).toMatch(new RegExp(`on ${session.host}\\b`));
    }
  });

  test("a session of no known host is not found", async () => {
    const { status } = await fleet.call("GET", `/sessions/ses_elsewhere_${"0".repeat(24)}`);
    expect(status).toBe(404);
  });

  test.each(["/", "/admin/runs", "/%61dmin/runs", "/metrics"])(
    "%s, which speaks for one host, is refused",
    async (path) => {
      const { status, body } = await fleet.call("GET", path, undefined, { key: fleet.hosts.a.operatorKey });
      expect([status, body.error.code]).toEqual([403, "forbidden"]);
    },
  );

  test("a caller that leaves cancels its run, and so does an MCP cancellation", async () => {
    const client = await connectMcp(key);
    const leave = new AbortController();
    const { signal } = leave;
    const long = { code: "import time; time.sleep(50)", limits: { timeout_ms: 60_000 } };
    const calls = Promise.allSettled([
      fleet.execute(long, { signal }),
      client.callTool({ name: "python_report", arguments: { code: long.code } }, undefined, { signal }),
    ]);
    await expect.poll(async () => (await liveRuns()).flat()).toHaveLength(2);
    leave.abort();
    await calls;
    await expect.poll(liveRuns).toEqual([[], [], []]);
    await client.close();
  });

  test("a rolling restart under load loses no request, in a session or outside one", { timeout: 180_000 }, async () => {
    const stop = load([undefined, undefined, undefined, ...sessions]);
    const exitCodes = [];
    for (const name of names) exitCodes.push(await fleet.restart(name));
    const outcomes = await stop();
    expect(exitCodes).toEqual([0, 0, 0]);
    expect(new Set(outcomes)).toEqual(new Set(["right"]));
  });

  test("runs spread over the hosts, killing one fails only its own, and a run's id finds its host", async () => {
    const slow = [];
    // One at a time, because two of HAProxy's threads may pick the same host in the same instant.
    while (slow.length < 3) {
      const run = fleet.execute({ language: "bash", code: "sleep 50", limits: { timeout_ms: 60_000 } });
      // HAProxy reports a lost host by a 502, or by closing a connection that has been used before.
      slow.push(
        run.then(
          ({ status }) => status,
          () => "lost",
        ),
      );
      await expect.poll(async () => (await liveRuns()).flat()).toHaveLength(slow.length);
    }
    const [onA = [], onB, onC = []] = await liveRuns();
    expect([onA.length, onB?.length, onC.length]).toEqual([1, 1, 1]);

    fleet.hosts.b.child.kill("SIGKILL");
    await fleet.hosts.b.child;
    const stop = load([undefined, undefined, undefined, sessions[0], sessions[2]]);
    // Through the moment at which the health check notices.
    await sleep(1500);
    expect(new Set(await stop())).toEqual(new Set(["right"]));

    for (const { id } of [...onA, ...onC]) expect((await fleet.call("DELETE", `/runs/${id}`)).status).toBe(204);
    expect((await Promise.all(slow)).sort()).toEqual(["cancelled", "cancelled", "lost"]);
  });
});

/** One caller for each entry, sending without retries until it is stopped. Gives "right", or what came instead. */
function load(callers: (Session | undefined)[]): () => Promise<string[]> {
  const outcomes: string[] = [];
  let running = true;
  const loops = callers.map(async (session) => {
    for (let n = 0; running; n++) {
      const request = { code: `import time; time.sleep(0.05); print(${n})`, session: session?.id };
      const { body } = await fleet.call("POST", "/execute", request).catch((error) => ({ body: `${error}` }));
      outcomes.push(body.stdout === `${n}\n` ? "right" : JSON.stringify(body));
      await sleep(20);
    }
  });
  return async () => {
    running = false;
    await Promise.all(loops);
    return outcomes;
  };
}

function liveRuns(): Promise<{ id: string }[][]> {
  const list = async ({ call, operatorKey }: Fleet["hosts"]["a"]) =>
    (await call("GET", "/admin/runs", undefined, { key: operatorKey })).body;
  return Promise.all(names.map((name) => list(fleet.hosts[name])));
}

async function connectMcp(bearer: string): Promise<Client> {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${bearer}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", fleet.url), { requestInit }));
  return client;
}
