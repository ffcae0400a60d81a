import { closeSync, constants, fstatSync, ftruncateSync, openSync, readSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../contract/sha256.js";
import { encodeEvent } from "./fields.js";
import {
  encodeHead,
  fileName,
  firstSeqOf,
  headBytes,
  headName,
  linesBackwards,
  listFiles,
  readHead,
} from "./folder.js";
import { isTorn, type Link, origin, seal, unseal } from "./record.js";

/** The end of the log, open for appending. It may be used only under the folder's lock. */
export interface LogEnd {
  dir: string;
  file: OpenFile;
  head: OpenFile;
  /** The file's length and the head's text, as this process left them. */
  size: number;
  headText: string;
  last: Link;
}

interface OpenFile {
  name: string;
  path: string;
  fd: number;
  inode: number;
}

/** Finds the end of the log, and mends what a crash left there. `known` is the newest record this process has seen. */
export function openLogEnd(dir: string, known: Link): LogEnd {
  const names = listFiles(dir);
  const noted = readHead(dir);
  // Going on from the newest link that anything remembers leaves removed records as a gap, which `verify` reports.
  const last = noted && noted.seq >= known.seq ? noted : known;
  const head = openFile(dir, headName, constants.O_RDWR | constants.O_CREAT);
  let logEnd: LogEnd | undefined;
  try {
    if (names.length === 0) writeSync(head.fd, encodeHead(last, fileName(last.seq + 1)), 0);
    const file = openFile(dir, names.at(-1) ?? fileName(last.seq + 1), "a+");
    logEnd = { dir, file, head, size: fstatSync(file.fd).size, headText: "", last };
    mendEnd(logEnd);
    // With the head gone and no sound last line, only the name says how far the log had come.
    if (logEnd.last.seq < firstSeqOf(file.name) - 1) logEnd.last = { ...origin, seq: firstSeqOf(file.name) - 1 };
    if (!noted && names.length > 0) append(logEnd, encodeEvent({ type: "audit_head_lost" }));
    noteHead(logEnd);
    return logEnd;
  } catch (error) {
    if (logEnd) closeSync(logEnd.file.fd);
    closeSync(head.fd);
    throw error;
  }
}

/** False once another process has written, or a file was moved or replaced. */
export function isCurrent({ file, head, size, headText }: LogEnd): boolean {
  const stat = statSync(file.path, { throwIfNoEntry: false });
  if (stat?.ino !== file.inode || stat.size !== size) return false;
  if (statSync(head.path, { throwIfNoEntry: false })?.ino !== head.inode) return false;
  const text = Buffer.allocUnsafe(headBytes);
  return text.toString("latin1", 0, readSync(head.fd, text, 0, headBytes, 0)) === headText;
}

export function append(logEnd: LogEnd, members: string): void {
  const { line, link } = seal(members, logEnd.last);
  try {
    for (let done = 0; done < line.length; ) done += writeSync(logEnd.file.fd, line, done);
  } catch (error) {
    // A full disk takes part of a line.
    if (fstatSync(logEnd.file.fd).size > logEnd.size) ftruncateSync(logEnd.file.fd, logEnd.size);
    throw error;
  }
  logEnd.size += line.length;
  logEnd.last = link;
  noteHead(logEnd);
}

export function startFile(logEnd: LogEnd): void {
  const name = fileName(logEnd.last.seq + 1);
  // The head changes first, so that other writers look again even if this one dies here.
  noteHead(logEnd, name);
  const file = openFile(logEnd.dir, name, "a+");
  closeSync(logEnd.file.fd);
  logEnd.file = file;
  logEnd.size = 0;
}

export function closeLogEnd(logEnd: LogEnd): void {
  closeSync(logEnd.file.fd);
  closeSync(logEnd.head.fd);
}

function mendEnd(logEnd: LogEnd): void {
  const [fragment = Buffer.alloc(0), line] = linesBackwards(logEnd.file.fd, logEnd.size);
  const lacksOnlyNewline = fragment.length > 0 ? unseal(fragment) : undefined;
  const found = lacksOnlyNewline ?? (line && unseal(line));
  // A writer that died between the record and the head left the log ahead.
  if (found && found.seq > logEnd.last.seq) logEnd.last = { seq: found.seq, hash: found.hash };
  if (lacksOnlyNewline) logEnd.size += writeSync(logEnd.file.fd, "\n");
  else if (fragment.length > 0) replaceFragment(logEnd, fragment, found ?? origin);
}

// The fragment moves into a record, so that every line stays JSON and no byte goes unaccounted for.
function replaceFragment(logEnd: LogEnd, fragment: Buffer, before: Link): void {
  if (logEnd.last.seq === before.seq + 1 && isTorn(fragment, before))
    logEnd.last = { seq: before.seq, hash: before.hash };
  logEnd.size -= fragment.length;
  ftruncateSync(logEnd.file.fd, logEnd.size);
  const torn = { size: fragment.length, sha256: sha256(fragment), text: fragment.toString() };
  append(logEnd, encodeEvent({ type: "audit_torn_line", ...torn }));
}

function noteHead(logEnd: LogEnd, file = logEnd.file.name): void {
  logEnd.headText = encodeHead(logEnd.last, file);
  writeSync(logEnd.head.fd, logEnd.headText, 0);
}

function openFile(dir: string, name: string, flags: string | number): OpenFile {
  const path = join(dir, name);
  const fd = openSync(path, flags, 0o600);
  return { name, path, fd, inode: fstatSync(fd).ino };
}
