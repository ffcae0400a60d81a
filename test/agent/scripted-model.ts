import type { ServerResponse } from "node:http";
import { listen, sendJson } from "../clients/typescript/loopback.js";

type Step = object | ((response: ServerResponse, body) => object | undefined);

/** A chat-completions server that plays `steps` in order, and then repeats the last. */
export async function scriptedModel(...steps: Step[]) {
  const server = await listen((response, { body }, index) => {
    const step = steps[Math.min(index, steps.length - 1)];
    const completion = typeof step === "function" ? step(response, JSON.parse(body)) : step;
    if (completion?.choices) sendJson(response, completion);
  });
  const url = `${server.url}/v1`;
  return {
    ...server,
    url,
    name: "scripted",
    flags: ["--model-url", url, "--model", "scripted"],
    bodies: () => server.requests.map(({ body }) => JSON.parse(body)),
  };
}

export function completion(message: object, finish_reason = "stop") {
  const choice = { index: 0, finish_reason, message: { role: "assistant", content: null, ...message } };
  return { choices: [choice], usage: { prompt_tokens: 1000, completion_tokens: 100 } };
}

export const says = (content: string) => completion({ content });

/** A step that calls tools, with new ids each time. Arguments that are a string are sent as they are. */
export function calls(...list: [name: string, args: unknown][]) {
  return () => {
    const tool_calls = list.map(([name, args]) => ({
      id: `call_${crypto.randomUUID()}`,
      type: "function",
      function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
    }));
    return completion({ tool_calls }, "tool_calls");
  };
}

export const bash = (command: string) => calls(["run_bash", { command }]);

/** Takes `step` for as long as it is given tools, and then summarises. */
export const tireless = (step) => (_, body) => (body.tool_choice !== "none" ? step() : says("A summary."));

export const toolResults = (body): string[] => body.messages.filter((m) => m.role === "tool").map((m) => m.content);

/** What a real server checks: each call is followed at once by its result, and no result stands alone. */
export function isPaired(messages): boolean {
  let open: string[] = [];
  for (const message of messages) {
    if (message.role === "tool" ? open.shift() !== message.tool_call_id : open.length > 0) return false;
    if (message.role === "assistant") open = (message.tool_calls ?? []).map(({ id }) => id);
  }
  return open.length === 0;
}
