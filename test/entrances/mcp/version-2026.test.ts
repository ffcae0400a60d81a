import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { bin, cleanEnv, startService, tempDir } from "../../support/index.js";
import { sleepCode } from "../tools/support.js";

const service = await startService();
afterAll(() => service.close());

async function connect(transport, capabilities = {}) {
  const versionNegotiation = { mode: { pin: "2026-07-28" } };
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation });
  await client.connect(transport);
  onTestFinished(() => client.close());
  expect(client.getNegotiatedProtocolVersion()).toBe("2026-07-28");
  return client;
}

const bash = (command: string) => ({ name: "run_bash", arguments: { command } });

test("is served over HTTP, where closing the connection cancels a run", async () => {
  const client = await connect(new StreamableHTTPClientTransport(new URL(`${service.url}/mcp`)));
  expect((await client.listTools()).tools[0].name).toBe("python_report");
  expect((await client.callTool(bash("echo $((6 * 7))"))).content[0].text).toContain("\n42\n");
  const controller = new AbortController();
  client.callTool({ name: "python_report", arguments: { code: sleepCode } }, controller).catch(() => {});
  await expect.poll(() => service.engine.state().running).toBe(1);
  controller.abort();
  await expect.poll(async () => (await service.engine.admin.history.search({ status: "cancelled" })).length).toBe(1);
});

test("is served over stdio, where the gate's questions reach the host's user", async () => {
  const args = [bin, "mcp", "--mode", "ask", "--state-dir", tempDir(), "--warm", "off"];
  const transport = new StdioClientTransport({ command: process.execPath, args, env: cleanEnv(), stderr: "ignore" });
  const client = await connect(transport, { elicitation: {} });
  client.setRequestHandler("elicitation/create", ({ params }) => ({
    action: /echo yes/.test(params.message) ? "accept" : "decline",
    content: {},
  }));
  expect((await client.callTool(bash("echo no"))).content[0].text).toMatch(/^Status: denied/);
  expect((await client.callTool(bash("echo yes"))).content[0].text).toMatch(/^Status: ok/);
});
