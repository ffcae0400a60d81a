import { createHash } from "node:crypto";
import { renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { openKillSwitch } from "../../src/policy/kill-switch.js";
import { startStuck } from "../store/support.js";
import { bash, callerOf, keyOf, keysFor, operatorOf } from "../support/callers.js";
import { readAuditText, startService, tempDir } from "../support/index.js";

vi.stubEnv("CANARY_TOKEN", "canary-of-this-test");
const service = await startService({ keys: keysFor({ ada: {} }), deny_patterns: ["denied"] });
afterAll(() => service.close());

const ada = callerOf(service, keyOf("ada"));
const operator = operatorOf(service);
const auditDir = join(service.stateDir, "audit");
const auditText = () => readAuditText(service.stateDir);

function recordsOf({ headers }) {
  const records = auditText()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return records.filter(({ request_id }) => request_id === headers.get("x-request-id"));
}

describe("the audit log", () => {
  test("starts with the settings, and counts secret-looking variables", async () => {
    const [start] = await operator.list("audit?type=start");
    expect(start).toMatchObject({ callers: ["operator", "ada"], settings: { deny_patterns: ["denied"] } });
    expect(start.secret_variables).toBeGreaterThan(0);
  });

  test("has a run's decision and result by the time of the answer, under its request id", async () => {
    const code = `echo hi | tee a #${"x".repeat(9000)}`;
    const answer = await ada.run(code);
    const cut = { size: code.length, sha256: createHash("sha256").update(code).digest("hex") };
    expect(recordsOf(answer)).toMatchObject([
      { type: "decision", caller: "ada", run: answer.body.id, outcome: "allow", by: "mode", code: cut },
      { type: "run", run: answer.body.id, status: "ok", stdout: "hi\n", artifacts: [{ name: "a", size: 3 }] },
    ]);
  });

  test("has each refusal once", async () => {
    expect(recordsOf(await ada.run("denied"))).toMatchObject([
      { outcome: "deny", by: "deny_patterns", code: "denied" },
    ]);
    expect(recordsOf(await ada.run({ code: "1", profile: "none" }))).toMatchObject([
      { type: "refusal", caller: "ada" },
    ]);
    expect(recordsOf(await callerOf(service, "wrong").run("true"))).toMatchObject([{ code: "unauthorized" }]);
  });

  test("says whose call an entrance refused", async () => {
    const session = await ada.session();
    const whose = { type: "refusal", caller: "ada", session: session.id };
    expect(recordsOf(await session.run({ cod: "1" }))).toMatchObject([{ ...whose, code: "invalid_request" }]);
    expect(recordsOf(await session.call("GET", "/admin/runs"))).toMatchObject([{ ...whose, code: "forbidden" }]);
    const inSession = `?session=${session.id}`;
    expect(recordsOf(await ada.call("POST", `/tools/grep${inSession}`, {}))).toMatchObject([
      { ...whose, tool: "grep" },
    ]);
    const unknownTool = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "nothing" } };
    const headers = { accept: "application/json, text/event-stream" };
    expect(recordsOf(await ada.call("POST", `/mcp${inSession}`, unknownTool, { headers }))).toMatchObject([
      { ...whose, code: "not_found", tool: "nothing" },
    ]);
  });

  test("says who answered a question", async () => {
    const session = await ada.session({ mode: "ask" });
    const [answer, { id }] = await Promise.all([session.run("true"), operator.answer("allow")]);
    const decisions = [
      { outcome: "ask", approval: id },
      { outcome: "allow", by: "operator", approval: id },
    ];
    expect(recordsOf(answer)).toMatchObject([...decisions, { type: "run" }]);
  });

  test("holds no key, token, host secret or value of a run's variables, and nor does the log", async () => {
    const session = await ada.session();
    const secrets = [keyOf("ada"), service.operatorKey, session.token, "canary-of-this-test"];
    const { body } = await session.run(
      bash(`echo ${secrets.join(" ")} "[$CANARY_TOKEN]"`, { env: { A: "unprinted" } }),
    );
    expect(body.stdout).toBe(`${secrets.join(" ")} []\n`);
    await ada.run(bash("true", { inputs: [{ name: "a", url: "http://ada:unprinted@a.test/" }] }));
    service.engine.log.info({ secrets }, "told");
    const written = auditText() + service.logs.join("");
    expect([...secrets, "unprinted"].filter((secret) => written.includes(secret))).toEqual([]);
    expect(service.logs.at(-1)).toContain("[redacted]");
  });

  test("must be writable for anything to run, but not for anything to stop", async () => {
    const running = ada.run("sleep 50");
    const [{ id }] = await operator.runs("running");
    renameSync(auditDir, `${auditDir}.away`);
    writeFileSync(auditDir, "");
    expect((await ada.run("true")).body.error).toMatchObject({
      code: "unavailable",
      message: expect.stringContaining("audit"),
    });
    expect((await ada.call("GET", "/readyz")).status).toBe(503);
    await ada.call("DELETE", `/runs/${id}`);
    expect((await running).outcome).toBe("cancelled");
    rmSync(auditDir);
    renameSync(`${auditDir}.away`, auditDir);
    expect((await ada.run("true")).outcome).toBe("ok");
  });

  test("locked by a stopped process holds up no other request, and refuses a run with the cause", async () => {
    const stuck = await startStuck("file", join(auditDir, ".lock.db"));
    let answered = false;
    const refused = ada.run("true").finally(() => (answered = true));
    await operator.runs("waiting");
    expect([(await ada.call("GET", "/healthz")).status, answered]).toEqual([200, false]);
    expect(await refused).toMatchObject({
      status: 503,
      body: { error: { message: expect.stringMatching(/audit log cannot be written/) } },
    });
    expect((await ada.call("GET", "/readyz")).body.error.message).toMatch(/another process holds its lock/);
    await stuck.kill();
    expect((await ada.run("true")).outcome).toBe("ok");
    expect((await operator.list("audit?type=audit_resumed")).at(-1)).toMatchObject({ lost: 1 });
  });
});

test("callers with no key cannot fill the audit log, whatever they are refused for", async () => {
  const own = await startService({ keys: keysFor({ ada: {} }), warm: false });
  onTestFinished(own.close);
  const knocks = 1500;
  const began = performance.now();
  for (let n = 0; n < knocks; n++) await own.call("GET", "/console/missing");
  const refilled = ((performance.now() - began) * 1000) / 60_000;
  await callerOf(own, keyOf("ada")).run({ cod: "1" });
  const records = await own.engine.admin.auditRecords({ type: "refusal", limit: knocks + 1 });
  expect(records.length).toBeLessThanOrEqual(1002 + refilled);
  expect(records.at(-1)).toMatchObject({ caller: "ada" });
  expect(records.reduce((all, { unrecorded = 0 }) => all + 1 + unrecorded, 0)).toBe(knocks + 1);
});

test("the kill switch is obeyed when another process engages it", async () => {
  const running = ada.run("sleep 50");
  await operator.runs("running");
  const elsewhere = openKillSwitch(service.stateDir, () => {});
  onTestFinished(elsewhere.close);
  elsewhere.set(true);
  expect((await running).body).toMatchObject({ status: "cancelled", message: expect.stringContaining("kill switch") });
  elsewhere.set(false);
  await expect.poll(() => service.engine.admin.killSwitch()).toBe(false);
});

test("a restart keeps the operator key, the kill switch and spending, and drops a removed key's tokens", async () => {
  const state_dir = tempDir();
  const limited = { key_budget: { runs: 1 } };
  const before = await startService({ state_dir, keys: keysFor({ ada: limited, bob: {} }) });
  await callerOf(before, keyOf("ada")).run("true");
  const { token } = await callerOf(before, keyOf("bob")).session();
  await operatorOf(before).call("POST", "/admin/kill-switch", { engaged: true });
  await before.close();

  const after = await startService({ state_dir, keys: keysFor({ ada: limited }) });
  onTestFinished(after.close);
  expect(after.operatorKey).toBe(before.operatorKey);
  expect(statSync(join(state_dir, "operator.key")).mode & 0o777).toBe(0o600);
  expect((await callerOf(after, keyOf("ada")).run("true")).outcome).toBe("unavailable");
  await operatorOf(after).call("POST", "/admin/kill-switch", { engaged: false });
  expect((await callerOf(after, keyOf("ada")).run("true")).outcome).toBe("budget_exhausted");
  expect((await callerOf(after, token).run("true")).outcome).toBe("unauthorized");
});

test.each([
  [{ api_keys: ["same"], operator_key: "same" }, "api_keys repeats operator_key"],
  [{ keys: keysFor({ operator: {} }) }, "keys.operator: that name is reserved"],
  [{ keys: keysFor({ ci: { url_hosts: ["a/b"] } }) }, "keys.ci.url_hosts: a/b is not a host"],
  [{ deny_patterns: ["("] }, "deny_patterns"],
  [{ profiles: { bash: { pass_env: ["CANARY_TOKEN"] } } }, "CANARY_TOKEN looks like a secret"],
])("start-up refuses %j", async (settings, message) => {
  await expect(startService(settings)).rejects.toThrow(message);
});

test("start-up refuses a root that holds the state directory", async () => {
  const root = tempDir();
  await expect(startService({ state_dir: join(root, "state"), input_roots: [root] })).rejects.toThrow("would expose");
});
