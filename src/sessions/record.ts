import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { Refusal } from "../contract/errors.js";
import { sessionSchema } from "../contract/session.js";
import type { Session } from "../policy/session-records.js";
import { parseJson, readIfPresent, replaceFile } from "../store/files.js";

export const formatVersion = 1;

const termsSchema = sessionSchema.omit({ state: true, spent: true, expires_at: true }).extend({
  owner: z.string(),
  approvals: z.array(z.string()),
  token_sha256: z.string().length(64),
});

const usageSchema = z.object({
  // Here, so that a session can be aborted on a full disk.
  state: sessionSchema.shape.state,
  spent: z.object({ runs: z.number(), cpu_ms: z.number(), output_bytes: z.number(), cost: z.number() }),
  used_at: z.iso.datetime(),
});

const usageBytes = 256;

/** A session apart from its files: what seldom changes, and what every call changes. */
export interface SessionRecord {
  terms: z.infer<typeof termsSchema>;
  usage: z.infer<typeof usageSchema>;
}

export function readRecord(dir: string): SessionRecord {
  return { terms: readPart(dir, "session.json", termsSchema), usage: readPart(dir, "usage.json", usageSchema) };
}

export function writeTerms(dir: string, terms: SessionRecord["terms"]): void {
  // Checked first, because a record that cannot be read back would cost the session its files.
  const text = JSON.stringify({ v: formatVersion, ...termsSchema.parse(terms) });
  replaceFile(join(dir, "session.json"), `${text}\n`, { flush: true });
}

/** One write within one sector: no crash can tear it, it needs no flush, and it works on a full disk. */
export function writeUsage(dir: string, usage: SessionRecord["usage"], { first = false, flush = false } = {}): void {
  const text = `${JSON.stringify({ v: formatVersion, ...usageSchema.parse(usage) }).padEnd(usageBytes - 1)}\n`;
  writeFileSync(join(dir, "usage.json"), text, { flag: first ? "wx" : "r+", mode: 0o600, flush: first || flush });
}

export function expiryOf({ terms, usage }: SessionRecord): number {
  return Date.parse(usage.used_at) + terms.ttl_s * 1000;
}

export function toSession(record: SessionRecord): Session {
  const { token_sha256: _, ...terms } = record.terms;
  const { state, spent } = record.usage;
  return structuredClone({ ...terms, state, spent, expires_at: new Date(expiryOf(record)).toISOString() });
}

export function checkVersion(dir: string, stored: unknown): void {
  const version = (stored as { v?: unknown } | null | undefined)?.v;
  if (typeof version !== "number" || version === formatVersion) return;
  throw new Refusal(
    "unavailable",
    `Session ${basename(dir)} is stored in format ${version}, and this fumehood knows only ${formatVersion}. Upgrade it.`,
  );
}

export function damaged(dir: string, file: string): Refusal {
  const advice = "An operator can restore the session's folder from a backup, or delete it.";
  return new Refusal("unavailable", `The stored ${file} of session ${basename(dir)} is damaged. ${advice}`);
}

function readPart<T>(dir: string, file: string, schema: z.ZodType<T>): T {
  const stored = parseJson(readIfPresent(join(dir, file)) ?? "");
  checkVersion(dir, stored);
  const parsed = schema.safeParse(stored);
  if (!parsed.success) throw damaged(dir, file);
  return parsed.data;
}
