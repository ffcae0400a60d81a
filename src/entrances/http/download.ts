import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "./route.js";

/** Answers with a stream, as fast as the client reads. A failure on either side closes both. */
export async function answerBytes(
  { env: { incoming, outgoing, exchange } }: Context,
  body: Readable,
  headers: Record<string, string>,
): Promise<Response> {
  if (incoming.method === "HEAD") {
    body.destroy();
    return new Response(null, { headers });
  }
  await pipeline(body, outgoing.writeHead(200, headers), { signal: exchange.signal }).catch(() => {});
  return RESPONSE_ALREADY_SENT;
}
