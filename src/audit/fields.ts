import { sha256 } from "../contract/sha256.js";
import { printableJson } from "./record.js";
import type { AuditEvent, CutText } from "./types.js";

type Redact = (text: string) => string;

const maxTextBytes = 8 * 1024;
/** Many short texts, such as a long argument list, must not add up to a record without bound. */
const maxFieldBytes = 64 * 1024;
const maxDepth = 32;
const ownFields = ["v", "seq", "time", "type", "prev", "hash"];

/** An event as the inside of a JSON object: redacted, bounded, and with none of the log's own fields. */
export function encodeEvent(event: AuditEvent, redact: Redact = (text) => text): string {
  let members = `"type":${printableJson(event.type)}`;
  for (const [name, value] of Object.entries(event)) {
    if (value === undefined || name === "type") continue;
    const json = printableJson(clean(value, redact, 0));
    const bounded = Buffer.byteLength(json) > maxFieldBytes ? printableJson(cut(json, json)) : json;
    members += `,${printableJson(ownFields.includes(name) ? `_${name}` : name)}:${bounded}`;
  }
  return members;
}

function clean(value: unknown, redact: Redact, depth: number): unknown {
  if (typeof value === "string") return cleanText(value, redact);
  if (typeof value === "number" || typeof value === "boolean" || value === null || value === undefined) return value;
  if (typeof value !== "object" || value instanceof Error) return cleanText(String(value), redact);
  if (value instanceof Date) return value;
  if (value instanceof Uint8Array) return { size: value.length, sha256: sha256(value) };
  if (depth >= maxDepth) return "[nested too deeply]";
  if (Array.isArray(value)) return value.map((item) => clean(item, redact, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [redact(key), clean(item, redact, depth + 1)]));
}

// Redaction comes first: a cut through a secret would leave half of it, which no hook could recognise.
function cleanText(text: string, redact: Redact): string | CutText {
  const redacted = redact(text);
  return Buffer.byteLength(redacted) > maxTextBytes ? cut(redacted, text) : redacted;
}

function cut(shown: string, whole: string): CutText {
  const { read } = new TextEncoder().encodeInto(shown, new Uint8Array(maxTextBytes));
  return { text: shown.slice(0, read), size: Buffer.byteLength(whole), sha256: sha256(whole) };
}
