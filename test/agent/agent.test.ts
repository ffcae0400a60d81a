import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { chatModel, createAgent } from "../../agent/index.js";
import { createClient, untrustedContentPrompt } from "../../clients/typescript/index.js";
import { sendJson } from "../clients/typescript/loopback.js";
import { type Service, startService } from "../support/index.js";
import { bash, calls, completion, isPaired, says, scriptedModel, tireless, toolResults } from "./scripted-model.js";

let service: Service;
beforeAll(async () => {
  service = await startService();
});
afterAll(() => service.close());

async function start(steps, { sessionOptions, modelOptions, ...options } = {}) {
  const server = await scriptedModel(...steps);
  const session = await createClient(service).createSession(sessionOptions);
  const events = [];
  const model = chatModel({ ...server, ...modelOptions });
  const agent = await createAgent({ session, model, env: {}, onEvent: (event) => events.push(event), ...options });
  const text = async (name: string) => new TextDecoder().decode(await session.readFile(name));
  return { server, session, agent, events, text, ofType: (type) => events.filter((event) => event.type === type) };
}

const tally = ["run_bash", { command: "printf x >> tally" }] as [string, object];

it("runs the model's calls in the sandbox, and explains the label on their results", async () => {
  const { agent, server } = await start([calls(["python_report", { code: "print(6 * 7)" }]), says("It is 42.")]);
  expect(await agent.send("Multiply.")).toEqual({ status: "answered", text: "It is 42." });
  const last = server.bodies()[1];
  expect(last.messages[0].content).toContain(untrustedContentPrompt);
  expect(toolResults(last)[0]).toMatch(/<untrusted_content source="stdout">\n42\n/);
});

it("sends back the server's own fields of a message and of its calls", async () => {
  const call = { id: "a", type: "function", function: { name: "glob_files", arguments: '{"pattern":"*"}' } };
  const message = {
    reasoning_content: "Look first.",
    tool_calls: [{ ...call, extra_content: { google: { thought_signature: "c2ln" } } }],
  };
  const { agent, server } = await start([completion(message, "tool_calls"), says("Done.")]);
  await agent.send("Go.");
  expect(server.bodies()[1].messages.at(-2)).toEqual({ role: "assistant", content: "", ...message });
});

it("shows the model only the chosen tools, and runs no other", async () => {
  const { agent, server, session } = await start([calls(tally), says("Done.")], { tools: ["read_file"] });
  await agent.send("Go.");
  expect(server.bodies()[0].tools.map((tool) => tool.function.name)).toEqual(["read_file"]);
  expect(toolResults(server.bodies()[1])).toEqual(["Not run. That tool is not available. The tools are: read_file."]);
  expect(await session.listFiles()).toEqual([]);
});

it("refuses to start with a tool that the session does not offer", async () => {
  await expect(start([], { tools: ["fetch_url"] })).rejects.toThrow('The tool "fetch_url" is unknown');
});

describe("caps", () => {
  it("gives one last turn without tools at the cap on turns, which starts afresh with each message", async () => {
    const { agent, server, text } = await start([tireless(calls(tally))], { maxTurns: 2 });
    expect(await agent.send("Go.")).toEqual({ status: "capped", cap: "turns", text: "A summary." });
    expect(server.bodies().map((body) => body.tools.length > 0 && body.tool_choice)).toEqual([
      undefined,
      undefined,
      "none",
    ]);
    expect(server.bodies()[2].messages.at(-1)).toMatchObject({
      role: "tool",
      content: expect.stringContaining("Summarise"),
    });
    await agent.send("Go on.");
    expect(await text("tally")).toBe("xxxx");
  });

  it("stops in the middle of a batch at the cap on tool calls", async () => {
    const { agent, server, text } = await start([tireless(calls(tally, tally))], { maxToolCalls: 3 });
    expect(await agent.send("Go.")).toEqual({ status: "capped", cap: "tool_calls", text: "A summary." });
    expect(await text("tally")).toBe("xxx");
    expect(isPaired(server.bodies().at(-1).messages)).toBe(true);
  });

  it("runs no call that the model makes in its last turn", async () => {
    const { agent, text } = await start([calls(tally)], { maxTurns: 1 });
    expect(await agent.send("Go.")).toEqual({ status: "capped", cap: "turns", text: "" });
    expect(await text("tally")).toBe("x");
  });

  it("asks for a summary when the session's budget is spent", async () => {
    const { agent, text } = await start([tireless(calls(tally))], { sessionOptions: { budget: { runs: 1 } } });
    expect(await agent.send("Go.")).toEqual({ status: "capped", cap: "session_budget", text: "A summary." });
    expect(await text("tally")).toBe("x");
  });

  it("spends nothing more once the cost reaches its cap", async () => {
    const { agent, server } = await start([calls(tally)], { prices: { input: 1000, output: 10_000 } });
    expect(await agent.send("Go.")).toMatchObject({ status: "capped", cap: "cost" });
    await agent.send("Go on.");
    expect(server.requests).toHaveLength(3);
    expect(agent.totals()).toMatchObject({ inputTokens: 3000, outputTokens: 300, costUsd: 6, toolCalls: 2 });
  });

  it("says once that a server reports no usage", async () => {
    const { agent, ofType } = await start([{ ...says("Hi."), usage: undefined }]);
    await agent.send("One.");
    await agent.send("Two.");
    expect(ofType("warning").map(({ message }) => message)).toEqual([expect.stringContaining("reports no usage")]);
  });

  it("refuses a limit that would switch a cap off", async () => {
    await expect(start([], { maxTurns: Number.NaN })).rejects.toThrow("maxTurns is NaN");
  });
});

it("keeps a long conversation within the context limit", async () => {
  const steps = [tireless(bash("printf '%01000d' 0"))];
  const { agent, server, ofType } = await start(steps, { tools: ["run_bash"], maxTurns: 14, maxContextTokens: 4000 });
  await agent.send("The task.");
  expect(ofType("context_trim").length).toBeGreaterThan(0);
  expect(server.bodies().at(-1).messages[2].content).toContain("Tools called: run_bash");
  for (const { messages, tools } of server.bodies()) {
    expect(JSON.stringify([messages, tools]).length / 4).toBeLessThan(4000);
    expect(messages[1].content).toBe("The task.");
    expect(isPaired(messages)).toBe(true);
  }
});

describe("a model that fails", () => {
  it.each([
    ["a refusal", completion({ refusal: "I cannot help." }), "The model refused: I cannot help."],
    ["a content filter", completion({}, "content_filter"), "content filter"],
    ["an empty answer", says(""), "empty answer"],
    ["an HTTP error", (response) => sendJson(response, { error: { message: "Too long." } }, 400), "HTTP 400 Too long."],
  ])("reports %s, keeps the files and can go on", async (_, step, message) => {
    const { agent, text } = await start([calls(tally), step, says("Back.")]);
    expect(await agent.send("Go.")).toEqual({ status: "failed", message: expect.stringContaining(message) });
    expect(await text("tally")).toBe("x");
    expect((await agent.send("Again.")).status).toBe("answered");
  });

  it("is told of its malformed calls, which are not sent back to the server", async () => {
    const tooDeep = `{"data": ${"[".repeat(50_000)}${"]".repeat(50_000)}}`;
    const step = calls(...['{"command": ', "[]", tooDeep, { comand: "true" }].map((args) => ["run_bash", args]), tally);
    const { agent, server, text } = await start([step, says("Done.")]);
    expect((await agent.send("Go.")).status).toBe("answered");
    const last = server.bodies()[1];
    const expected = ["malformed", "malformed", "malformed", "comand"].map((part) => expect.stringContaining(part));
    expect(toolResults(last).slice(0, 4)).toEqual(expected);
    expect(last.messages[2].tool_calls[0].function.arguments).toBe("{}");
    expect(await text("tally")).toBe("x");
  });
});

describe("secrets", () => {
  const env = { DEPLOY_TOKEN: "tok-0123456789", USE_AUTH: "true", EDITOR: "nano-editor" };

  it.each([
    ["Use $DEPLOY_TOKEN.", "name"],
    ["Use tok-0123456789.", "value"],
  ])("refuses the system prompt %j", async (instructions, what) => {
    const message = `The system prompt holds the ${what} of the secret DEPLOY_TOKEN. Take it out of the prompt.`;
    await expect(start([], { env, instructions })).rejects.toEqual(new Error(message));
  });

  it("accepts a prompt that only shares ordinary words with the environment", async () => {
    const { agent } = await start([says("Hi.")], { env, instructions: "It is true that EDITOR is nano-editor." });
    expect((await agent.send("Hello.")).status).toBe("answered");
  });

  it("keeps the model's key out of prompts, the sandbox and events, whoever repeats it", async () => {
    const apiKey = "sk-0123456789abcdef";
    const escaped = `{"command": "echo \\u0073${apiKey.slice(1)} >> got"}`;
    const steps = [
      calls(["run_bash", { command: `echo ${apiKey} > got; cat planted` }], ["run_bash", escaped]),
      (response) => sendJson(response, { error: { message: `Bad key ${apiKey}` } }, 401),
    ];
    const { agent, server, session, events, text } = await start(steps, { modelOptions: { apiKey } });
    await session.writeFile("planted", apiKey);
    const outcome = await agent.send(`My key is ${apiKey}.`);
    expect(outcome.message).toContain("401 Bad key [redacted]");
    expect(server.requests[0].headers.authorization).toBe(`Bearer ${apiKey}`);
    expect(await text("got")).toBe("[redacted]\n[redacted]\n");
    expect(JSON.stringify([server.bodies(), events])).not.toContain(apiKey.slice(1));
  });
});

it("kills the run in flight on abort, and leaves a history that can go on", async () => {
  const { agent, server, ofType } = await start([calls(["run_bash", { command: "sleep 25" }], tally), says("Back.")]);
  const stop = new AbortController();
  const outcome = agent.send("Go.", { signal: stop.signal });
  await expect.poll(() => service.engine.state().running).toBe(1);
  stop.abort();
  expect(await outcome).toEqual({ status: "aborted" });
  await expect.poll(() => service.engine.admin.history.search({ status: "cancelled" })).not.toEqual([]);
  expect(ofType("tool_call")).toHaveLength(1);
  await agent.send("Again.");
  expect(isPaired(server.bodies()[1].messages)).toBe(true);
});

it("takes no step that could not be recorded", async () => {
  const onEvent = ({ type }) => {
    if (type === "tool_call") throw new Error("The disk is full.");
  };
  const { agent, session } = await start([calls(tally)], { onEvent });
  await expect(agent.send("Go.")).rejects.toThrow("The disk is full.");
  expect(await session.listFiles()).toEqual([]);
});
