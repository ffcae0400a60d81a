import type { Sandbox } from "../clients/typescript/types.js";
import type { Caps } from "./caps.js";
import { emptyTotals, type Prices, type Totals } from "./cost.js";
import { defaults } from "./defaults.js";
import { type Conversation, work } from "./loop.js";
import { ModelError } from "./model.js";
import { systemPrompt } from "./prompt.js";
import { checkPrompt, redactor } from "./secrets.js";
import { chooseTools } from "./tool-calls.js";
import type { Emit, Model, Outcome } from "./types.js";

export interface AgentOptions extends Partial<Caps> {
  /** Where tool calls go. The agent neither opens nor ends it. */
  session: Sandbox;
  model: Model;
  /** Added to the built-in system prompt. */
  instructions?: string;
  /** The tools that the model is shown and may call. By default, all of the session's. */
  tools?: readonly string[];
  maxContextTokens?: number;
  /** Without prices there is no cost to cap. */
  prices?: Prices;
  /** Values besides the model's key to remove from every message, tool call and event. */
  secrets?: readonly string[];
  /** The variables that the system prompt is checked against. Default: `process.env`. */
  env?: Record<string, string | undefined>;
  /** Called and awaited before each step. If it throws, say because a record was lost, the step is not taken. */
  onEvent?: Emit;
}

export interface Agent {
  /** Works on one user message. Aborting kills the run in flight. Throws only what the service or `onEvent` throws. */
  send(text: string, options?: { signal?: AbortSignal }): Promise<Outcome>;
  totals(): Totals;
}

/**
 * A conversation in which a model works through a session's tools, inside every guard.
 *
 * @example
 * const agent = await createAgent({ session, model: chatModel({ url, name }), maxTurns: 10 });
 * const outcome = await agent.send("Which region grew fastest?");
 */
export async function createAgent(options: AgentOptions): Promise<Agent> {
  const talk = await begin(options);
  let busy = false;
  return {
    totals: () => talk.totals,
    async send(text, { signal } = {}) {
      if (busy) throw new Error("The agent is still working on the last message.");
      busy = true;
      try {
        return await work(talk, text, signal);
      } catch (error) {
        return await outcomeOf(error, talk, signal);
      } finally {
        busy = false;
      }
    },
  };
}

async function begin(options: AgentOptions): Promise<Conversation> {
  const { session, model, prices, onEvent: emit = () => {} } = options;
  const limits = limitsOf(options);
  const others = redactor(options.secrets ?? []);
  const redact = (text: string) => others(model.redact?.(text) ?? text);
  const system = systemPrompt(options.instructions);
  checkPrompt(system, options.env ?? process.env);
  const warned = new Set<string>();
  return {
    sandbox: session,
    model,
    tools: chooseTools(await session.tools("openai"), options.tools),
    limits,
    prices,
    emit,
    async warnOnce(message) {
      if (!warned.has(message)) await emit({ type: "warning", message });
      warned.add(message);
    },
    redact,
    history: { messages: [{ role: "system", content: redact(system) }] },
    totals: emptyTotals(prices),
  };
}

function limitsOf(options: AgentOptions): Conversation["limits"] {
  const limit = (name: keyof Conversation["limits"]) => {
    const value = options[name] ?? defaults[name];
    // NaN compares as false with everything, and so would switch a cap off.
    if (!(value > 0)) throw new RangeError(`${name} is ${value}; it must be more than 0.`);
    return value;
  };
  if (options.prices && !(options.prices.input >= 0 && options.prices.output >= 0)) {
    throw new RangeError("prices needs both input and output, each 0 or more.");
  }
  return {
    maxTurns: limit("maxTurns"),
    maxToolCalls: limit("maxToolCalls"),
    maxCostUsd: limit("maxCostUsd"),
    maxContextTokens: limit("maxContextTokens"),
  };
}

async function outcomeOf(error: unknown, { emit, redact }: Conversation, signal?: AbortSignal): Promise<Outcome> {
  if (signal?.aborted) {
    await emit({ type: "agent_abort" });
    return { status: "aborted" };
  }
  if (!(error instanceof ModelError)) throw error;
  // A server may quote the key that it turned down.
  const message = redact(error.message);
  await emit({ type: "model_error", message });
  return { status: "failed", message };
}
