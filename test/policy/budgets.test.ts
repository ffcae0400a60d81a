import { afterAll, expect, test } from "vitest";
import { bash, callerOf, keyOf, keysFor, operatorOf } from "../support/callers.js";
import { startService } from "../support/index.js";
import { startSite } from "./url/site.js";

const site = await startSite((_, response) => response.writeHead(404).end());
const service = await startService({
  concurrency: 4,
  max_waiting: 8,
  approval_timeout_ms: 300,
  prices: { run: 0.1 },
  keys: keysFor({
    ada: {},
    runs: { key_budget: { runs: 3 } },
    cost: { key_budget: { cost: 0.3 } },
    output: { key_budget: { output_bytes: 250 } },
    cpu: { key_budget: { cpu_ms: 150 } },
    roomy: { key_budget: { cpu_ms: 20_000 } },
    daily: { key_budget: { runs: 1 }, key_budget_period_s: 1 },
    fetching: { key_budget: { runs: 2 }, url_hosts: [site.host], mode: "unattended" },
    paced: { rate_limit: 2 },
  }),
});
afterAll(() => Promise.all([service.close(), site.close()]));

const as = (name) => callerOf(service, keyOf(name));
const atOnce = (count, call) => Promise.all(Array.from({ length: count }, call));

function tally(answers) {
  const counts = {};
  for (const { outcome } of answers) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}

test.each(["runs", "cost", "output"])("a key's budget of %s holds under calls at once", async (name) => {
  const answers = await atOnce(7, () => as(name).run("printf %0100d 0"));
  expect(tally(answers)).toEqual({ ok: 3, budget_exhausted: 4 });
  expect(answers.find(({ status }) => status === 403).body.error.message).toMatch(
    /key's budget.*Stop now, and summarise/,
  );
});

test("runs at once cannot each spend a key's last CPU time", async () => {
  const answers = await atOnce(4, () => as("cpu").run(bash("while :; do :; done", { limits: { timeout_ms: 20_000 } })));
  expect(tally(answers)).toEqual({ cpu_limit: 1, budget_exhausted: 3 });
  expect(answers.find(({ status }) => status === 200).body.message).toMatch(/150 ms .* budget/);
});

test("a run is not refused for what another only might have spent", async () => {
  expect(tally(await atOnce(4, () => as("roomy").run("true")))).toEqual({ ok: 4 });
});

test("a session's budget counts runs and tool calls, and leaves its files within reach", async () => {
  const session = await as("ada").session({ budget: { runs: 3 } });
  await session.file("PUT", "a", "1");
  await session.call("POST", "/tools/read_file", { path: "a" });
  expect(tally(await atOnce(5, () => session.run("echo hi")))).toEqual({ ok: 2, budget_exhausted: 3 });
  expect((await session.call("GET", session.path)).body.spent).toMatchObject({ runs: 3, output_bytes: 6, cost: 0.3 });
  expect((await session.call("POST", "/tools/read_file", { path: "a" })).body.isError).toBe(true);
  expect((await session.file("GET", "a")).body).toBe("1");
  expect(await operatorOf(service).list(`audit?type=budget&session=${session.id}`)).toHaveLength(4);
});

test("a run that never started costs nothing", async () => {
  const session = await as("ada").session();
  expect((await session.run(bash("true", { cwd: "a", inputs: [{ name: "a", content: "" }] }))).outcome).toBe(
    "invalid_request",
  );
  expect((await session.call("GET", session.path)).body.spent.runs).toBe(0);
});

test("a fetch is paid for even when it keeps its run from starting", async () => {
  const answers = await atOnce(4, () => as("fetching").run(bash("true", { inputs: [{ name: "a", url: site.url }] })));
  expect(tally(answers)).toEqual({ invalid_request: 2, budget_exhausted: 2 });
  expect((await as("fetching").run("true")).outcome).toBe("budget_exhausted");
  expect(site.seen).toHaveLength(2);
});

test("a key's budget starts again after its period", async () => {
  expect(tally(await atOnce(2, () => as("daily").run("true")))).toEqual({ ok: 1, budget_exhausted: 1 });
  await expect.poll(async () => (await as("daily").run("true")).outcome, { interval: 200 }).toBe("ok");
});

test("a key's rate binds its tokens too, and never keeps it from stopping or undoing", async () => {
  const session = await as("paced").session();
  expect((await session.run("true")).outcome).toBe("ok");
  const { outcome, headers } = await session.run("true");
  expect(outcome).toBe("busy");
  expect(Number(headers.get("retry-after"))).toBeGreaterThan(1);
  expect((await as("paced").call("POST", `${session.path}/abort`)).outcome).toBe(200);
  expect((await session.call("POST", `${session.path}/rollback`, {})).outcome).toBe(200);
});

test("calls that nobody answers time out, and only so many may wait", async () => {
  const { id } = await as("ada").session({ mode: "ask" });
  const request = { language: "bash" as const, code: "true", inputs: [], args: [], env: {}, limits: {}, session: id };
  const run = () => service.engine.execute(request, { caller: { id: "ada" } }).catch(({ code }) => ({ outcome: code }));
  expect(tally(await atOnce(10, run))).toEqual({ approval_timeout: 8, busy: 2 });
});
