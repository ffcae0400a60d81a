import type { KeptOutput } from "../../supervisor/protocol.js";

/** Joins a stream's head and tail. A character that the cut split counts as dropped, and does not show as U+FFFD. */
export function toText({ head, tail, dropped }: KeptOutput): { text: string; dropped: number } {
  if (dropped === 0) return { text: Buffer.concat([head, tail]).toString(), dropped };
  const start = Buffer.from(head.subarray(0, head.length - unfinishedBytes(head)));
  const end = Buffer.from(tail.subarray(continuationBytes(tail)));
  const missing = dropped + head.length + tail.length - start.length - end.length;
  return { text: `${start}\n[… ${missing} bytes truncated …]\n${end}`, dropped: missing };
}

const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

function unfinishedBytes(bytes: Uint8Array): number {
  let count = 1;
  while (count < 4 && isContinuation(bytes.at(-count))) count++;
  const lead = bytes.at(-count) ?? 0;
  const length = [0xc0, 0xe0, 0xf0].filter((least) => lead >= least).length + 1;
  return length > count ? count : 0;
}

function continuationBytes(bytes: Uint8Array): number {
  let count = 0;
  while (count < 3 && isContinuation(bytes[count])) count++;
  return count;
}
