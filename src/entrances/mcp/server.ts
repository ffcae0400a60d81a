import {
  type CallToolResult,
  type InputRequiredResult,
  type jsonSchemaValidator,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Logger } from "pino";
import { Refusal } from "../../contract/errors.js";
import { type ToolDefinition, untrustedContentPrompt } from "../../contract/tool.js";
import { version } from "../../package.js";
import { presentRefusal } from "../tools/results/refusal.js";

export type McpRequest = ServerContext["mcpReq"];

/** The tools of one caller. */
export interface McpTools {
  list(): Promise<ToolDefinition[]>;
  call(name: string, args: unknown, request: McpRequest): Promise<CallToolResult | InputRequiredResult>;
}

const progressEveryMs = 1000;

/**
 * An MCP server for any transport. The SDK aborts a call's signal on cancellation and when the transport closes, and
 * that kills the run. Import this lazily: the SDK is slow to load.
 */
export function createMcpServer(tools: McpTools, log: Logger, validator?: jsonSchemaValidator): Server {
  // The low-level server, because the list of tools depends on the caller and the arguments are checked by the tools.
  const server = new Server(
    { name: "fumehood", version },
    { capabilities: { tools: {} }, instructions: untrustedContentPrompt, jsonSchemaValidator: validator },
  );

  server.setRequestHandler("tools/list", async () => ({ tools: await tools.list() }));

  server.setRequestHandler("tools/call", async ({ params }, { mcpReq }) => {
    const progress = reportProgress(mcpReq);
    try {
      return await tools.call(params.name, params.arguments, mcpReq);
    } catch (error) {
      if (error instanceof Refusal && error.code !== "not_found") return presentRefusal(error);
      if (error instanceof Refusal) throw new ProtocolError(ProtocolErrorCode.InvalidParams, error.message);
      if (!mcpReq.signal.aborted) log.error({ err: error }, "a tool call failed");
      throw new ProtocolError(
        ProtocolErrorCode.InternalError,
        "The call failed inside fumehood. Its log has the cause.",
      );
    } finally {
      clearInterval(progress);
    }
  });

  return server;
}

/** Progress keeps a client's own timeout from ending a long run, or a wait for approval. */
function reportProgress({ _meta, notify }: McpRequest): NodeJS.Timeout | undefined {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let seconds = 0;
  return setInterval(() => {
    seconds += progressEveryMs / 1000;
    const params = { progressToken, progress: seconds, message: `Still working after ${seconds} s` };
    // A client that has gone is noticed by the transport.
    notify({ method: "notifications/progress", params }).catch(() => {});
  }, progressEveryMs);
}
