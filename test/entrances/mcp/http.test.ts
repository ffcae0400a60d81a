import { request as forward } from "node:http";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { untrustedContentPrompt } from "../../../src/contract/tool.js";
import { spawnService, startService } from "../../support/index.js";
import { chartCode, hasPythonClients, listen, patiently, runFixture, sleepCode } from "../tools/support.js";

const [service, keyless] = await Promise.all([
  startService({ api_keys: ["main", "other"], concurrency: 2 }),
  startService(),
]);
afterAll(() => Promise.all([service.close(), keyless.close()]));

async function connect(key = "main", url = `${service.url}/mcp`) {
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return { client, transport };
}

const python = (code: string) => ({ name: "python_report", arguments: { code } });
const running = () =>
  service.engine.admin
    .liveRuns()
    .filter(({ state }) => state === "running")
    .map(({ id }) => id);
const statusOf = async (id: string) => (await service.engine.admin.history.search({ id }))[0]?.status;

async function startSleeping(client: Client) {
  const before = running();
  const controller = new AbortController();
  client.callTool(python(sleepCode), undefined, { signal: controller.signal }).catch(() => {});
  await expect.poll(() => running().length, patiently).toBe(before.length + 1);
  return { run: running().find((id) => !before.includes(id)), cancel: () => controller.abort() };
}

test("serves the tools, the label's paragraph and a chart", async () => {
  const { client } = await connect();
  expect(client.getInstructions()).toBe(untrustedContentPrompt);
  expect((await client.listTools()).tools).toEqual((await service.call("GET", "/tools")).body);
  const { content } = await client.callTool({
    name: "python_report",
    arguments: { code: `${chartCode}print(open("data.json").read())`, data: { a: 1 } },
  });
  expect(content).toMatchObject([{ text: expect.stringContaining('{"a":1}') }, { type: "image" }]);
});

test("wrong arguments are a tool error, and an unknown tool is a protocol error", async () => {
  const { client } = await connect();
  expect(await client.callTool({ name: "python_report" })).toMatchObject({ isError: true });
  await expect(client.callTool({ name: "nothing" })).rejects.toMatchObject({ code: -32602 });
});

test("needs a key, and takes a session from its token or the query", async () => {
  await expect(connect("wrong")).rejects.toMatchObject({ code: 401 });
  const { id, token } = (await service.call("POST", "/sessions", {})).body;
  await (await connect(token)).client.callTool({ name: "write_file", arguments: { path: "a", content: "kept" } });
  const { client } = await connect("main", `${service.url}/mcp?session=${id}`);
  expect((await client.callTool({ name: "read_file", arguments: { path: "a" } })).content[0].text).toContain("kept");
  await expect(connect("other", `${service.url}/mcp?session=${id}`)).rejects.toThrow(/not_found|forbidden/);
});

test("a long run sends progress", async () => {
  const { client } = await connect();
  const controller = new AbortController();
  const seen: number[] = [];
  const onprogress = ({ progress }) => seen.push(progress) === 2 && controller.abort();
  await client.callTool(python(sleepCode), undefined, { onprogress, signal: controller.signal }).catch(() => {});
  expect(seen).toEqual([1, 2]);
  await expect.poll(running, patiently).toEqual([]);
});

test("cancelling kills that client's run, and not another's with the same request id", async () => {
  const [first, second] = [await connect(), await connect()];
  const [a, b] = [await startSleeping(first.client), await startSleeping(second.client)];
  a.cancel();
  await expect.poll(() => statusOf(a.run), patiently).toBe("cancelled");
  expect(running()).toEqual([b.run]);
  await second.transport.terminateSession();
  await expect.poll(() => statusOf(b.run), patiently).toBe("cancelled");
});

test("a cancellation that overtakes its call still stops it", async () => {
  const headers = { accept: "application/json, text/event-stream", "mcp-session-id": "early" };
  const post = (message: object) => service.call("POST", "/mcp", { jsonrpc: "2.0", ...message }, { headers });
  await post({ method: "notifications/cancelled", params: { requestId: 7 } });
  expect(await post({ id: 7, method: "tools/call", params: python(sleepCode) })).toMatchObject({
    status: 200,
    body: "",
  });
  await expect.poll(() => service.engine.admin.liveRuns(), patiently).toEqual([]);
  expect((await post({ id: 8, method: "tools/call", params: python("1") })).body).toContain("Status: ok");
});

test("the SDK is not loaded until MCP is used", async () => {
  const script = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;
  const hook = script(
    `export const resolve = (name, context, next) => next(name.replace("@modelcontextprotocol", "absent"))`,
  );
  const preload = script(`import { register } from "node:module"; register("${hook}")`);
  const withoutSdk = await spawnService({ warm: false }, { NODE_OPTIONS: `--import=${preload}` });
  onTestFinished(withoutSdk.close);
  expect((await withoutSdk.call("GET", "/tools")).status).toBe(200);
  expect((await withoutSdk.call("POST", "/mcp", {})).status).toBe(503);
});

test("closing the connection kills the run", async () => {
  const { client } = await connect();
  const { run } = await startSleeping(client);
  await client.close();
  await expect.poll(() => statusOf(run), patiently).toBe("cancelled");
});

test("works when every request goes to another instance", async () => {
  const second = await startService({ api_keys: ["main"] });
  let turn = 0;
  const balancer = await listen((request, response) => {
    const { method, headers, url } = request;
    const target = (turn++ % 2 ? service : second).url + url;
    const relay = forward(target, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    request.pipe(relay.on("error", () => response.destroy()));
  });
  onTestFinished(() => Promise.all([second.close(), balancer.close()]));
  const { client } = await connect("main", `${balancer.url}/mcp`);
  for (const n of [1, 2, 3, 4]) {
    expect((await client.callTool(python(`${n} * 11`))).content[0].text).toContain(`\n${n}${n}\n`);
  }
  expect((await second.engine.admin.history.search({})).length).toBeGreaterThan(0);
});

test.skipIf(!hasPythonClients)("serves the official Python client", async () => {
  expect(await runFixture("mcp_client.py", [`${keyless.url}/mcp`])).toEqual({
    tools: expect.arrayContaining(["python_report", "run_bash", "run_node"]),
    text: expect.stringContaining("\n42\n"),
    errors: [false, true],
  });
});
