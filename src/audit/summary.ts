import { clip } from "../contract/text.js";
import { printableJson } from "./record.js";
import type { AuditRecord } from "./types.js";

/** A record on one line, for a person at a terminal. Long values are shortened. */
export function summarise({ v: _v, prev: _prev, hash: _hash, seq, time, type, ...fields }: AuditRecord): string {
  const pairs = Object.entries(fields)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${shown(name)}=${shown(value)}`);
  return [shown(time), `#${seq}`, shown(type), ...pairs].join(" ");
}

/** Anything but a plain word is quoted, so that a caller's text cannot pass for another field. */
function shown(value: unknown = null): string {
  if (typeof value !== "string") return clip(printableJson(value));
  return /^[\w.:/-]{1,80}$/.test(value) ? value : printableJson(clip(value));
}
