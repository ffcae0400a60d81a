import { Refusal } from "../contract/errors.js";
import { unlessAborted } from "../policy/abort.js";
import { allowlistRule } from "../policy/allowlist.js";
import { combine } from "../policy/combine.js";
import { auditedArguments, detailOf, fingerprint } from "../policy/describe.js";
import { defaultMode, refuseIfUnattended, stricter } from "../policy/mode.js";
import type { Action, Verdict } from "../policy/types.js";
import type { Core } from "./core.js";
import type { Flight } from "./flights.js";

/** What a call would do. The gate adds who is calling. */
export type Deed = Omit<Action, "tool" | "caller" | "session" | "mode">;

const doNotRetry = "Do not retry this, or try another way to the same end, without asking your user.";

/**
 * Returns once a call is allowed, which may take an operator's answer. Every decision is on record before it counts.
 *
 * @example
 * await gate(core, flight, { operation: "read_file", effects: ["read"], file: { name } });
 */
export async function gate(core: Core, flight: Flight, deed: Deed): Promise<void> {
  const askOperator = await judge(core, flight, deed);
  await askOperator?.();
}

/**
 * The gate in two steps, for a caller that holds a lock which it should not wait under. Returns nothing when the call
 * is allowed, and otherwise the function that waits for approval.
 *
 * @example
 * const askOperator = await judge(core, flight, deed);
 */
export async function judge(core: Core, flight: Flight, deed: Deed): Promise<(() => Promise<void>) | undefined> {
  const { session } = flight;
  const { action, verdict } = await consult(flight, deed);
  if (verdict.outcome !== "ask") return void decide(core, flight, action, verdict);

  const digest = session && fingerprint(action);
  if (session && digest && core.store.get(session.id).approvals.includes(digest)) {
    const reason = "The operator allowed this same call earlier in the session.";
    return void decide(core, flight, action, { outcome: "allow", reason, by: "remembered" });
  }
  return async () => {
    await ask(core, flight, action, verdict);
    if (session && digest) core.store.update(session.id, ({ approvals }) => ({ approvals: [...approvals, digest] }));
  };
}

/**
 * Whether the rules allow one part of a call that has passed the gate as a whole. It asks nobody and records nothing.
 *
 * @example
 * if (await permits(flight, { operation: "read_file", effects: ["read"], file: { name } })) search(name);
 */
export async function permits(flight: Flight, deed: Deed): Promise<boolean> {
  return (await consult(flight, deed)).verdict.outcome === "allow";
}

/**
 * Does a step that has the last word on a hard rule, such as opening a path. Its denial counts as the gate's.
 *
 * @example
 * const handle = await enforce(core, flight, "path_scope", () => openBeneath(roots, path));
 */
export async function enforce<T>(core: Core, flight: Flight, by: string, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    if (flight.signal.aborted || !(error instanceof Refusal) || error.code !== "denied") throw error;
    throw deny(core, flight, { outcome: "deny", reason: error.message, by });
  }
}

async function consult({ call, session, terms, signal }: Flight, deed: Deed) {
  const mode = stricter(session?.mode ?? terms.mode ?? defaultMode, terms.mode);
  const action = { ...deed, tool: call.tool ?? null, caller: call.caller.id, session: session?.id ?? null, mode };
  const rules = session ? [allowlistRule("session", session), ...terms.rules] : terms.rules;
  return { action, verdict: refuseIfUnattended(await unlessAborted(combine(rules)(action), signal), mode) };
}

async function ask(core: Core, flight: Flight, action: Action, verdict: Verdict): Promise<void> {
  const question = {
    caller: action.caller,
    session: action.session,
    action: action.tool ?? action.operation,
    reason: verdict.reason,
    destructive: verdict.destructive ?? false,
    detail: core.journal.redact(detailOf(action)),
  };
  let approval = "";
  const answer = await core.approvals.ask(question, flight.signal, (waiting) => {
    approval = waiting.id;
    decide(core, flight, action, verdict, { approval });
    core.log.info({ ...flight.subject, approval }, "a call waits for approval: run `fumehood approvals`");
    core.emit({ type: "approval", approval: waiting });
  });
  if (answer.decision === "timeout") {
    const reason = `${verdict.reason} No operator approved it within ${core.settings.approval_timeout_ms} ms.`;
    throw deny(core, flight, { outcome: "deny", reason, by: "timeout" }, { approval }, "approval_timeout");
  }
  const reason = answer.decision === "allow" ? "The operator allowed it." : "The operator denied this call.";
  const details = { approval, answer_request_id: answer.call.requestId };
  decide(core, flight, action, { outcome: answer.decision, reason, by: answer.call.caller.id }, details);
}

function decide(core: Core, flight: Flight, action: Action, verdict: Verdict, more: object = {}): void {
  const { operation, mode, effects } = action;
  const details = { operation, mode, effects, ...more, ...auditedArguments(action) };
  if (verdict.outcome === "deny") throw deny(core, flight, verdict, details);
  const record = { type: "decision", ...flight.subject, ...verdict, ...details };
  // An undo, which has no effects, must work on the worst of days.
  if (effects.length === 0) core.journal.write(record);
  else core.journal.insist(record);
  core.emit({ type: "decision", outcome: verdict.outcome });
}

function deny(core: Core, flight: Flight, verdict: Verdict, details = {}, code: Refusal["code"] = "denied"): Refusal {
  core.journal.write({ type: "decision", ...flight.subject, ...verdict, ...details });
  core.emit({ type: "decision", outcome: "deny" });
  return core.journal.accounted(new Refusal(code, `${verdict.reason} ${doNotRetry}`));
}
