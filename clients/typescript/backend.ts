import type { ProfileInfo } from "../../src/contract/profile.js";
import type { RunResult } from "../../src/contract/result.js";
import type { NewSession, SessionOptions } from "../../src/contract/session.js";
import type { ToolDefinition, ToolFormat, ToolResult } from "../../src/contract/tool.js";
import { programFor, toCommandResult } from "./command.js";
import { withBytes } from "./encoding.js";
import type { CallOptions, Client, Program, Sandbox, Session, StreamEvent } from "./types.js";

export interface Scope extends CallOptions {
  session?: string;
}

/** How calls reach an engine: over HTTP, or in this process. */
export interface Backend {
  run(program: Program, options: CallOptions): Promise<RunResult>;
  stream(program: Program, options: CallOptions): AsyncIterable<StreamEvent<RunResult>>;
  cancel(runId: string, scope: Scope): Promise<void>;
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
    run: async (program, options = {}) => withBytes(await backend.run(scoped(program), options)),
    async *stream(program, options = {}) {
      for await (const event of backend.stream(scoped(program), options)) {
        yield event.type === "result" ? { type: "result", result: withBytes(event.result) } : event;
      }
    },
    execute: async (command, options = {}) =>
      toCommandResult(await backend.run(scoped(programFor(command, options)), { signal: options.signal })),
    cancel: (runId, options) => backend.cancel(runId, { ...options, session }),
    tools: async <Format extends ToolFormat>(format?: Format, options?: CallOptions) =>
      (await backend.tools(format ?? "mcp", { ...options, session })) as ToolDefinition<Format>[],
    callTool: (name, args, options) => backend.callTool(name, args ?? {}, { ...options, session }),
  };
}
