import { randomUUID } from "node:crypto";
import type { HistoryDetail } from "../contract/history.js";
import type { Abridged } from "./fields.js";
import type { AuditEvent } from "./types.js";

/** The fields of audit events that a row is made from. */
interface Event extends Partial<Pick<HistoryDetail, "status" | "exit_code" | "usage" | "limits">> {
  type: string;
  caller?: string;
  session?: string;
  request_id?: string;
  run?: string;
  operation?: string;
  language?: string;
  profile?: string;
  outcome?: string;
  reason?: string;
  by?: string;
  message?: string | null;
  /** A decision's is the program, and a refusal's the error code. */
  code?: string;
  command?: string[];
  stdout?: string | Abridged;
  stderr?: string | Abridged;
  compile?: { stderr: string } | null;
}

const MESSAGE_CHARACTERS = 2000;

/** Makes the history's rows from the audit log's events: one for each run that ends, and each call that is refused. */
export function createRowMaker(redact: (text: string) => string, keptKb: () => number) {
  /** What the gate has said of each run that has yet to end. */
  const decided = new Map<string, Event>();

  /** Redaction comes first, since half a secret could not be recognised. */
  function shorten(text: string | Abridged | null | undefined, most: number): string | null {
    if (text === null || text === undefined || most === 0) return null;
    const clean = redact(typeof text === "string" ? text : text.ends);
    return clean.length <= most
      ? clean
      : `${clean.slice(0, most / 2)}\n[… the middle is not kept …]\n${clean.slice(-most / 2)}`;
  }

  function toRow(event: Event, gate: Event | undefined): HistoryDetail {
    const most = 1024 * keptKb();
    const isDenial = event.type === "decision";
    return {
      id: event.run ?? `call_${randomUUID().replaceAll("-", "")}`,
      time: new Date().toISOString(),
      caller: event.caller ?? "",
      session: shorten(event.session, 200),
      request_id: shorten(event.request_id, 200),
      language: gate?.language ?? null,
      status: event.status ?? "refused",
      message: shorten(isDenial ? event.reason : event.message, MESSAGE_CHARACTERS),
      exit_code: event.exit_code ?? null,
      usage: event.usage ?? null,
      operation: gate?.operation ?? null,
      profile: gate?.profile ?? null,
      refusal:
        event.type === "run"
          ? null
          : isDenial
            ? event.by === "timeout"
              ? "approval_timeout"
              : "denied"
            : (event.code ?? null),
      limits: gate?.limits ?? null,
      decision: gate
        ? { outcome: `${gate.outcome}`, reason: `${shorten(gate.reason, MESSAGE_CHARACTERS)}`, by: gate.by ?? null }
        : null,
      code: shorten(gate?.code ?? (gate?.command && JSON.stringify(gate.command)), most),
      stdout: shorten(event.stdout, most),
      stderr: shorten(event.status === "compile_error" ? event.compile?.stderr : event.stderr, most),
    };
  }

  return {
    take(given: AuditEvent): HistoryDetail | undefined {
      const event = given as Event;
      const { type, run, operation, outcome } = event;
      const earlier = run === undefined ? undefined : decided.get(run);
      if (type === "decision") {
        // A running program's calls of functions are not the run's own verdict.
        if (
          run !== undefined &&
          (operation === "call_function" || (earlier?.outcome === "allow" && event.by === "timeout"))
        )
          return undefined;
        const gate = { ...earlier, ...event };
        if (outcome === "deny") return toRow(event, gate);
        if (run !== undefined) decided.set(run, gate);
        return undefined;
      }
      const isRefusedRun = (type === "refusal" || type === "budget") && event.code !== undefined && run !== undefined;
      return type === "run" || isRefusedRun ? toRow(event, earlier) : undefined;
    },
    forget: (run: string): void => void decided.delete(run),
  };
}
