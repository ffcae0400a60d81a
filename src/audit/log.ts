import { fsyncSync, mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { hasCode } from "../store/files.js";
import { createLock } from "../store/lock.js";
import { encodeEvent } from "./fields.js";
import { append, closeLogEnd, isCurrent, type LogEnd, openLogEnd } from "./log-end.js";
import { lastRecords } from "./read.js";
import { origin } from "./record.js";
import { makeRoom } from "./rotate.js";
import type { AuditEvent, AuditLog, AuditOptions } from "./types.js";

/** Opens the log in a folder, or starts one. It does not throw: a log that cannot be written has a `problem`. */
export function openAuditLog({ dir, maxBytes = 2 ** 30, redact, onProblem }: AuditOptions): AuditLog {
  const lock = createLock(join(dir, ".lock"));
  let logEnd: LogEnd | undefined;
  let known = origin;
  let outage: { problem: string; since: string; lost: number; largest: number } | undefined;
  let closed = false;

  function write(event: AuditEvent): boolean {
    if (closed) return false;
    let members = "";
    try {
      members = encodeEvent(event, redact);
      commit(members);
      return true;
    } catch (error) {
      fail(error, members);
      if (outage) outage.lost += 1;
      return false;
    }
  }

  function problem(): string | null {
    if (closed) return "The audit log is closed.";
    if (outage) probe();
    return outage?.problem ?? null;
  }

  function probe(): void {
    try {
      commit(undefined);
    } catch (error) {
      fail(error, "");
    }
  }

  function commit(members: string | undefined): void {
    // Waiting for the lock blocks the whole process, so a holder that is stuck is waited for only once.
    const step = () => lock.holding(() => appendAll(members), outage ? 5 : 2000);
    try {
      step();
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error;
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      step();
    }
    if (!outage) return;
    outage = undefined;
    onProblem?.(null);
  }

  function appendAll(members: string | undefined): void {
    if (logEnd && !isCurrent(logEnd)) forgetLogEnd();
    logEnd ??= openLogEnd(dir, known);
    if (outage) {
      const { problem, since, lost, largest } = outage;
      // As long as the longest lost record, so that a disk with a few bytes left does not pass for mended.
      const padding = " ".repeat(largest);
      appendOne(logEnd, encodeEvent({ type: "audit_resumed", problem, since, lost }, redact) + padding);
      outage.lost = 0;
    }
    if (members !== undefined) appendOne(logEnd, members);
  }

  function appendOne(end: LogEnd, members: string): void {
    makeRoom(end, members, maxBytes);
    append(end, members);
  }

  function fail(error: unknown, members: string): void {
    forgetLogEnd();
    const problem = `The audit log cannot be written: ${causeOf(error, dir)}.`;
    const first = !outage;
    outage ??= { problem, since: new Date().toISOString(), lost: 0, largest: 0 };
    outage.problem = problem;
    outage.largest = Math.max(outage.largest, Math.min(members.length, 4096));
    if (first) onProblem?.(problem);
  }

  function forgetLogEnd(): void {
    const old = logEnd;
    logEnd = undefined;
    if (!old) return;
    known = old.last;
    closeLogEnd(old);
  }

  function close(): void {
    closed = true;
    try {
      for (const file of logEnd ? [logEnd.file, logEnd.head] : []) fsyncSync(file.fd);
      forgetLogEnd();
    } catch (error) {
      fail(error, "");
    }
  }

  probe();
  return { write, problem, read: (filter = {}) => lastRecords(dir, filter), close };
}

/** Where a state directory's log is, and how large it may grow. */
export function auditPlace(settings: { state_dir: string; audit_max_mb: number }): AuditOptions {
  return { dir: join(settings.state_dir, "audit"), maxBytes: settings.audit_max_mb * 2 ** 20 };
}

/** With no path of the host in it, since callers who have no key may be told. */
function causeOf(error: unknown, dir: string): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/, \w+ '.*/s, "").replaceAll(dir, basename(dir));
}
