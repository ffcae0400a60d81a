import { randomBytes } from "node:crypto";
import type { Approval } from "../contract/admin.js";
import type { Call } from "../contract/call.js";
import { Refusal } from "../contract/errors.js";
import { quote } from "../contract/text.js";
import { unlessAborted } from "./abort.js";

export type Approvals = ReturnType<typeof createApprovals>;
export type Question = Omit<Approval, "id" | "created_at" | "expires_at">;
export type Answer = { decision: "allow" | "deny"; call: Call } | { decision: "timeout" };

/** The calls that wait for an operator. */
export function createApprovals(settings: { approval_timeout_ms: number }) {
  const waiting = new Map<string, { approval: Approval; settle: (answer: Answer) => void }>();

  /** `announce` is called once the question can be answered. No answer counts until it has finished. */
  async function ask(
    question: Question,
    signal: AbortSignal,
    announce: (approval: Approval) => Promise<void>,
  ): Promise<Answer> {
    signal.throwIfAborted();
    const timeoutMs = settings.approval_timeout_ms;
    const id = `apr_${randomBytes(12).toString("hex")}`;
    const [created_at, expires_at] = [new Date().toISOString(), new Date(Date.now() + timeoutMs).toISOString()];
    const approval = { id, ...question, created_at, expires_at };
    const answered = new Promise<Answer>((settle) => waiting.set(id, { approval, settle }));
    const timer = setTimeout(() => take(id)?.({ decision: "timeout" }), timeoutMs);
    try {
      await announce({ ...approval });
      return await unlessAborted(answered, signal);
    } finally {
      clearTimeout(timer);
      waiting.delete(id);
    }
  }

  function answer(id: string, decision: "allow" | "deny", call: Call): void {
    const settle = take(id);
    if (!settle) throw new Refusal("not_found", `No call waits as ${quote(id)}. It was answered, or it timed out.`);
    settle({ decision, call });
  }

  function take(id: string) {
    const settle = waiting.get(id)?.settle;
    waiting.delete(id);
    return settle;
  }

  return { ask, answer, list: () => [...waiting.values()].map(({ approval }) => ({ ...approval })) };
}
