import { Refusal } from "../contract/errors.js";
import { noSuchSession } from "../sessions/ids.js";
import type { Session } from "../sessions/types.js";
import type { Core } from "./core.js";
import type { Flight } from "./flights.js";
import { subjectOf } from "./journal.js";
import { stops } from "./stops.js";
import type { Call, Caller } from "./types.js";

interface Admission {
  kind: Flight["kind"];
  session: string | undefined;
  runId?: string;
  rollback?: boolean;
}

/**
 * Lets a call in, or refuses it. While `work` goes on the call can be stopped, and any refusal is recorded.
 *
 * @example
 * await admit(core, call, { kind: "look", session: id }, async (flight) => core.store.files(id));
 */
export function admit<T>(core: Core, call: Call, admission: Admission, work: (flight: Flight) => Promise<T>) {
  const { runId, rollback } = admission;
  // A token's calls are in its session whether or not they name it, or they would escape its lists and budget.
  const sessionId = admission.session ?? call.caller.session;
  const subject = subjectOf(call, sessionId, runId);
  return core.journal.guard(subject, async () => {
    const session = sessionId === undefined ? undefined : sessionFor(core, sessionId, call.caller);
    const undoes = rollback && isUndo(call.caller, session);
    const kind = undoes ? "look" : admission.kind;
    refuseIfStopped(core, kind, session);
    if (!undoes) refuseIfCrowded(core, call.caller);

    const controller = new AbortController();
    const stop = (reason: Refusal) => controller.abort(reason);
    const terms = core.keyring.termsOf(call.caller);
    const flight: Flight = { call, subject, terms, session, kind, signal: controller.signal, stop };
    const hangUp = () => stop(stops.cancelled());
    const onSessionStop = (why: "aborted" | "ended") => (kind !== "look" || why === "ended") && stop(stops[why]());
    const unwatch = session && core.store.watch(session.id, onSessionStop);
    const land = core.flights.add(flight);
    if (call.signal?.aborted) hangUp();
    call.signal?.addEventListener("abort", hangUp, { once: true });
    try {
      return await work(flight);
    } finally {
      call.signal?.removeEventListener("abort", hangUp);
      unwatch?.();
      land();
    }
  });
}

/**
 * A session, for the key that made it, its own token, or the operator. To other keys it does not exist.
 *
 * @example
 * const { state } = sessionFor(core, id, call.caller);
 */
export function sessionFor({ store }: Pick<Core, "store">, id: string, caller: Caller): Session {
  if (caller.session !== undefined && caller.session !== id) {
    throw new Refusal("forbidden", "This token is good for its own session alone.", { field: "session" });
  }
  const session = store.get(id);
  if (session.owner !== caller.id && !caller.operator) throw noSuchSession(id);
  return session;
}

/**
 * Whether a rollback is a person's undo, which nothing may hold up. For the token of a session that is still at work,
 * it is one more way to write.
 *
 * @example
 * isUndo({ id: "ada" }, session); // true
 */
export function isUndo(caller: Caller, session: Session | undefined): boolean {
  return caller.session === undefined || session?.state === "aborted";
}

function refuseIfStopped({ phase, killSwitch }: Core, kind: Flight["kind"], session: Session | undefined): void {
  if (phase === "closed" || (phase === "draining" && kind === "run")) throw stops.draining();
  if (kind === "look") return;
  if (killSwitch.engaged()) throw stops.killed();
  if (session?.state === "aborted") throw stops.aborted();
}

// A call that waits holds its request in memory. The runner bounds its own queue.
function refuseIfCrowded({ keyring, flights, settings }: Core, caller: Caller): void {
  keyring.pace(caller);
  const waiting = flights.where(({ call, run }) => call.caller.id === caller.id && (!run || run.state === "waiting"));
  if (waiting.length < settings.max_waiting) return;
  const message = `${waiting.length} calls of this key are waiting already (max_waiting). Try again when some have ended.`;
  throw new Refusal("busy", message, { retryAfterSeconds: 1 });
}
