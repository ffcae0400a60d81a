import { readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { parseJson, readIfPresent } from "../store/files.js";
import { formatVersion, type Link, unknownVersion } from "./record.js";

export const headName = "head.json";
/** The head is overwritten in place, so it always has this length. */
export const headBytes = 192;

const headSchema = z.object({ v: z.int(), seq: z.int(), hash: z.string().regex(/^[0-9a-f]{64}$/) });
const chunkBytes = 32 * 1024;
const newline = 0x0a;

/** A file is named for its first record, so that names sort in the chain's order. */
export function fileName(firstSeq: number): string {
  return `audit-${String(firstSeq).padStart(12, "0")}.jsonl`;
}

export function firstSeqOf(name: string): number {
  return Number.parseInt(name.slice("audit-".length), 10);
}

export function listFiles(dir: string): string[] {
  return readdirSync(dir).filter(isLogFile).sort();
}

export function isLogFile(name: string): boolean {
  return /^audit-\d{12}\.jsonl$/.test(name);
}

export function encodeHead({ seq, hash }: Link, file: string): string {
  return `${JSON.stringify({ v: formatVersion, seq, hash, file }).padEnd(headBytes - 1)}\n`;
}

/** The newest record, noted apart from the log: no chain can show that its own end was cut off. */
export function readHead(dir: string): Link | undefined {
  const head = headSchema.safeParse(parseJson(readIfPresent(join(dir, headName)) ?? "")).data;
  if (head && head.v !== formatVersion) {
    throw unknownVersion(dir, head.v);
  }
  return head && { seq: head.seq, hash: head.hash };
}

/** The lines of a file's first `size` bytes, last first. The first one given is what follows the last newline. */
export function* linesBackwards(fd: number, size: number): Generator<Buffer, void> {
  let pieces: Buffer[] = [];
  for (let end = size; end > 0; end -= chunkBytes) {
    let chunk = readAt(fd, Math.max(0, end - chunkBytes), Math.min(end, chunkBytes));
    for (let at = chunk.lastIndexOf(newline); at >= 0; at = chunk.lastIndexOf(newline)) {
      yield Buffer.concat([chunk.subarray(at + 1), ...pieces]);
      pieces = [];
      chunk = chunk.subarray(0, at);
    }
    pieces.unshift(chunk);
  }
  yield Buffer.concat(pieces);
}

/** The whole lines from `start` on. Returns what follows the last newline. */
export function* linesForwards(fd: number, start = 0): Generator<Buffer, Buffer> {
  let pieces: Buffer[] = [];
  for (let position = start; ; ) {
    let chunk = readAt(fd, position, chunkBytes);
    if (chunk.length === 0) return Buffer.concat(pieces);
    position += chunk.length;
    for (let at = chunk.indexOf(newline); at >= 0; at = chunk.indexOf(newline)) {
      yield Buffer.concat([...pieces, chunk.subarray(0, at)]);
      pieces = [];
      chunk = chunk.subarray(at + 1);
    }
    pieces.push(chunk);
  }
}

function readAt(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
}
