import type { ToolDefinition } from "../src/contract/tool.js";

export interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
  /** Gemini's signature of its thoughts, which it needs back. */
  extra_content?: unknown;
}

/** A chat-completions message. */
export type Message =
  | { role: "system"; content: string }
  | { role: "user"; content: string }
  | { role: "assistant"; content: string; tool_calls?: ToolCall[]; [field: string]: unknown }
  | { role: "tool"; content: string; tool_call_id: string };

export interface Usage {
  input_tokens: number;
  output_tokens: number;
}

export interface Reply {
  text: string;
  calls: ToolCall[];
  /** Fields of the server's own, such as `reasoning_content`, which go back to it with the message. */
  extra?: Record<string, unknown>;
  /** Why the model declined, if it did. */
  refusal: string | null;
  /** It stopped at its limit on output. */
  cut: boolean;
  usage: Usage | null;
}

export type Tool = ToolDefinition<"openai">;

/** One turn of a model. It throws a `ModelError`, or the signal's reason. */
export interface Model {
  (request: {
    messages: Message[];
    tools: Tool[];
    toolChoice?: "none" | undefined;
    signal?: AbortSignal;
  }): Promise<Reply>;
  /** Removes the model's own credentials from a text. The loop passes everything through it. */
  redact?: (text: string) => string;
}

export type Cap = "turns" | "tool_calls" | "cost" | "session_budget";

/** Everything that the loop does, ready to be shown or to be an audit record. Its text is untrusted. */
export type AgentEvent =
  /** `added` is what the history gained since the last request, other than the model's own reply. */
  | { type: "model_request"; added: Message[]; messages: number; tools: string[]; estimated_tokens: number }
  | ({ type: "model_response" } & Reply)
  | { type: "model_error"; message: string }
  | { type: "tool_call"; call: string; name: string; arguments: Record<string, unknown> }
  | { type: "tool_result"; call: string; name: string; text: string; is_error: boolean; run?: string }
  | { type: "tool_rejected"; call: string; name: string; reason: string }
  | { type: "cap_hit"; cap: Cap; message: string }
  | { type: "context_trim"; removed: number; tokens_before: number; tokens_after: number; sha256: string }
  | { type: "warning"; message: string }
  | { type: "agent_abort" };

export type Emit = (event: AgentEvent) => unknown;

/** How one user message ended. After a cap on turns or calls, `text` is the model's summary. */
export type Outcome =
  | { status: "answered"; text: string }
  | { status: "capped"; cap: Cap; text: string }
  | { status: "failed"; message: string }
  | { status: "aborted" };
