import type { FunctionAnswer, FunctionDeclaration } from "../../src/contract/functions.js";
import type { ProfileInfo } from "../../src/contract/profile.js";
import type { RunResult } from "../../src/contract/result.js";
import type { NewSession, SessionOptions } from "../../src/contract/session.js";
import type { ToolDefinition, ToolFormat, ToolResult } from "../../src/contract/tool.js";
import { programFor, toCommandResult } from "./command.js";
import { withBytes } from "./encoding.js";
import { streamAnswering, toWire } from "./functions.js";
import type { CallOptions, Client, Program, Sandbox, Session, StreamEvent, Without } from "./types.js";

export interface Scope extends CallOptions {
  session?: string;
}

/** A program as it is sent: its functions are declarations. */
export type WireProgram = Without<Program, "functions"> & { functions?: FunctionDeclaration[] };

/** How calls reach an engine: over HTTP, or in this process. */
export interface Backend {
  run(program: WireProgram, options: CallOptions): Promise<RunResult>;
  stream(program: WireProgram, options: CallOptions): AsyncIterable<StreamEvent<RunResult>>;
  judge: Client["judge"];
  cancel(runId: string, scope: Scope): Promise<void>;
  answer(runId: string, callId: string, answer: FunctionAnswer, scope: Scope): Promise<void>;
  tools(format: ToolFormat, scope: Scope): Promise<unknown[]>;
  callTool(name: string, args: unknown, scope: Scope): Promise<ToolResult>;
  profiles(options: CallOptions): Promise<ProfileInfo[]>;
  createSession(settings: SessionOptions, options: CallOptions): Promise<NewSession>;
  session(id: string): Omit<Session, keyof Sandbox | "id">;
}

export function clientOver(backend: Backend): Client {
  const session = (id: string): Session => ({ id, ...sandboxOver(backend, id), ...backend.session(id) });
  return {
    ...sandboxOver(backend),
    judge: (submission, options) => backend.judge(submission, options),
    profiles: (options = {}) => backend.profiles(options),
    session,
    async createSession(settings = {}, options = {}) {
      const { id, token } = await backend.createSession(settings, options);
      // Not enumerable, so that logging a session does not log its token.
      return Object.defineProperty(session(id), "token", { value: token }) as Session & { token: string };
    },
  };
}

function sandboxOver(backend: Backend, session?: string): Sandbox {
  const scoped = (program: Program): Program => (session === undefined ? program : { ...program, session });
  return {
    async run(program, options = {}) {
      if (!program.functions) return withBytes(await backend.run(toWire(scoped(program)), options));
      for await (const event of streamAnswering(backend, scoped(program), options))
        if (event.type === "result") return withBytes(event.result);
      throw new Error("The run ended with no result.");
    },
    async *stream(program, options = {}) {
      for await (const event of streamAnswering(backend, scoped(program), options)) {
        yield event.type === "result" ? { type: "result", result: withBytes(event.result) } : event;
      }
    },
    execute: async (command, options = {}) =>
      toCommandResult(await backend.run(toWire(scoped(programFor(command, options))), { signal: options.signal })),
    cancel: (runId, options) => backend.cancel(runId, { ...options, session }),
    tools: async <Format extends ToolFormat>(format?: Format, options?: CallOptions) =>
      (await backend.tools(format ?? "mcp", { ...options, session })) as ToolDefinition<Format>[],
    callTool: (name, args, options) => backend.callTool(name, args ?? {}, { ...options, session }),
  };
}
