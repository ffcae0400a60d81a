import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  type ProgressToken,
  type RequestId,
  type ServerNotification,
} from "@modelcontextprotocol/sdk/types.js";
import type { jsonSchemaValidator } from "@modelcontextprotocol/sdk/validation";
import type { Logger } from "pino";
import { Refusal } from "../../contract/errors.js";
import { type ToolDefinition, untrustedContentPrompt } from "../../contract/tool.js";
import { version } from "../../package.js";
import { presentRefusal } from "../tools/results/refusal.js";

/** The tools of one caller. */
export interface McpTools {
  list(): Promise<ToolDefinition[]>;
  call(name: string, args: unknown, signal: AbortSignal, id: RequestId): Promise<CallToolResult>;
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

  server.setRequestHandler(ListToolsRequestSchema, async () => ({ tools: await tools.list() }));

  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, requestId, sendNotification }) => {
    const progress = reportProgress(params._meta?.progressToken, sendNotification);
    try {
      return await tools.call(params.name, params.arguments, signal, requestId);
    } catch (error) {
      if (error instanceof Refusal && error.code !== "not_found") return presentRefusal(error);
      if (error instanceof Refusal) throw new McpError(ErrorCode.InvalidParams, error.message);
      if (!signal.aborted) log.error({ err: error }, "a tool call failed");
      throw new McpError(ErrorCode.InternalError, "The call failed inside fumehood. Its log has the cause.");
    } finally {
      clearInterval(progress);
    }
  });

  return server;
}

/** Progress keeps a client's own timeout from ending a long run, or a wait for approval. */
function reportProgress(
  progressToken: ProgressToken | undefined,
  send: (notification: ServerNotification) => Promise<void>,
): NodeJS.Timeout | undefined {
  if (progressToken === undefined) return undefined;
  let seconds = 0;
  return setInterval(() => {
    seconds += progressEveryMs / 1000;
    const params = { progressToken, progress: seconds, message: `Still working after ${seconds} s` };
    // A client that has gone is noticed by the transport.
    send({ method: "notifications/progress", params }).catch(() => {});
  }, progressEveryMs);
}
