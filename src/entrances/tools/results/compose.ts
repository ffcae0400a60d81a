import { escapeLabels, untrusted } from "../../../contract/tool-label.js";

/** The most text that one tool result holds. */
export const textBytes = 32 * 1024;

/** A sentence of our own, or text from a program, file or URL under the name of its source. */
export type Part = string | { source: string; text: string };

const sentenceBytes = 4096;

/**
 * Joins parts into at most 32 KiB. Short parts stay whole, and long ones share the rest and keep their head and tail.
 * `howToGetTheRest` is added when anything was cut.
 */
export function compose(parts: Part[], howToGetTheRest: string): string {
  const sizes = parts.flatMap((part) => (typeof part === "string" ? [] : [Buffer.byteLength(part.text)]));
  const whole = sizes.every((size) => size <= textBytes) ? render(parts, (text) => text) : undefined;
  if (whole !== undefined && Buffer.byteLength(whole) <= textBytes) return whole;

  const noted = [...parts, `Some text was cut to fit. ${howToGetTheRest}`.trimEnd()];
  const room = textBytes - Buffer.byteLength(render(noted, () => ""));
  // Escaping lengthens text a little, and then the share has to shrink.
  for (let share = fairShare(sizes, room); ; share = Math.floor(share * 0.9)) {
    const text = render(noted, (long) => clip(long, share));
    if (share <= 0 || Buffer.byteLength(text) <= textBytes) return text;
  }
}

/** The head and the tail of a text in at most `limit` bytes, with a marker between them. */
export function clip(text: string, limit: number): string {
  if (Buffer.byteLength(text) <= limit) return text;
  const bytes = Buffer.from(text);
  const half = Math.max(0, Math.floor((limit - marker(bytes.length).length) / 2));
  let headEnd = half;
  let tailStart = bytes.length - half;
  while (continuesCharacter(bytes[headEnd])) headEnd--;
  while (continuesCharacter(bytes[tailStart])) tailStart++;
  return bytes.toString("utf8", 0, headEnd) + marker(tailStart - headEnd) + bytes.toString("utf8", tailStart);
}

/** A file name on one line, so that it cannot pass for several entries of a list. */
export function oneLine(name: string): string {
  return /[\p{Cc}\p{Zl}\p{Zp}]/u.test(name) ? JSON.stringify(name) : name;
}

function render(parts: Part[], shorten: (text: string) => string): string {
  const renderOne = (part: Part) =>
    typeof part === "string" ? escapeLabels(clip(part, sentenceBytes)) : untrusted(part.source, shorten(part.text));
  return parts.map(renderOne).join("\n");
}

/** The largest cap under which the sizes add up to no more than `room`. */
function fairShare(sizes: number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return Math.max(...sizes, 0);
}

function marker(bytes: number): string {
  return `\n[... ${bytes} bytes cut ...]\n`;
}

function continuesCharacter(byte: number | undefined): boolean {
  return byte !== undefined && (byte & 0xc0) === 0x80;
}
