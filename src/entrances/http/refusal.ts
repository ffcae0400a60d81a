import { httpStatusOf, Refusal } from "../../contract/errors.js";
import type { Context } from "./route.js";

/** The contract's answer to a refusal. */
export function refusalResponse(refusal: Refusal): Response {
  const headers: Record<string, string> = { "Content-Type": "application/json" };
  const retryAfter = refusal.retryAfterSeconds ?? (refusal.code === "busy" ? 1 : undefined);
  if (retryAfter !== undefined) headers["Retry-After"] = String(Math.max(1, Math.ceil(retryAfter)));
  if (refusal.code === "unauthorized") headers["WWW-Authenticate"] = 'Bearer realm="fumehood"';
  return new Response(JSON.stringify(refusal), { status: httpStatusOf[refusal.code], headers });
}

/** What to tell a caller about an error. A fault of ours goes to the log, and the caller gets its request's id. */
export function asRefusal(error: unknown, c: Context): Refusal {
  if (error instanceof Refusal) return error;
  const { id, traffic, signal } = c.env.exchange;
  if (signal.aborted && error === signal.reason) return new Refusal("unavailable", "The caller left.");
  // Only the stack: an error's other properties may hold what the caller sent.
  traffic.log.error({ request_id: id, stack: error instanceof Error ? error.stack : String(error) }, "request failed");
  return new Refusal("unavailable", `fumehood failed on this request. Its log has the cause, under ${id}.`);
}
