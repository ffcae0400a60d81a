import { closeSync, openSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../store/files.js";
import { headName, isLogFile, linesForwards, listFiles, readHead } from "./folder.js";
import { formatVersion, isTorn, type Link, origin, unknownVersion, unseal } from "./record.js";
import type { AuditRecord } from "./types.js";

export interface Verdict {
  ok: boolean;
  files: number;
  records: number;
  /** The newest record. Kept elsewhere, it is an anchor for a later check. */
  last: Link;
  /** Signs that a record was changed or removed. */
  problems: string[];
  /** What crashes, outages and rotation left. They do not break the chain. */
  notes: string[];
}

/** What has been learnt by reading up to some line. */
interface Walk extends Omit<Verdict, "ok" | "files"> {
  firstSeq: number | undefined;
  droppedTo: number;
  /** The line before was no record, so nothing is known about what this one should point to. */
  adrift: boolean;
  /** The log ends in an unfinished line. */
  torn: boolean;
  anchors: (Link & { source: string })[];
}

const maxListed = 100;

/**
 * Checks every record against its hash and its predecessor, and both ends of the chain. It changes nothing,
 * and is safe while the log is written.
 */
export function verifyAuditLog(dir: string, anchor?: Link): Verdict {
  // The head is read first, so records that arrive meanwhile can only put the log ahead of it.
  const head = settledHead(dir);
  const files = openAll(dir);
  const anchors = [head && { ...head, source: headName }, anchor && { ...anchor, source: "the anchor" }];
  const walk: Walk = {
    records: 0,
    last: origin,
    problems: [],
    notes: [],
    firstSeq: undefined,
    droppedTo: 0,
    adrift: false,
    torn: false,
    anchors: anchors.filter((link) => link !== undefined),
  };
  try {
    for (const file of files) checkFile(walk, file, file === files.at(-1));
  } finally {
    for (const { fd } of files) closeSync(fd);
  }
  checkEnds(walk, head);
  const strangers = readdirSync(dir).filter((name) => name.endsWith(".jsonl") && !isLogFile(name));
  for (const name of strangers) list(walk.notes, `${name} is not named as a file of the log, and was not checked.`);
  const { records, last, problems, notes } = walk;
  return { ok: problems.length === 0, files: files.length, records, last, problems, notes };
}

function checkFile(walk: Walk, { name, fd }: { name: string; fd: number }, isLast: boolean): void {
  const lines = linesForwards(fd);
  for (let number = 1; ; number++) {
    const { value: line, done } = lines.next();
    if (done && line.length === 0) return;
    const place = `${name} line ${number}`;
    const record = unseal(line);
    if (record) {
      checkRecord(walk, record, place);
    } else if (done && isLast && isTorn(line, walk.last)) {
      walk.torn = true;
      list(walk.notes, `${place} is unfinished, as after a crash. The next write will note it and go on.`);
    } else {
      list(walk.problems, `${place} was changed: it does not match its hash.`);
      walk.last = { seq: walk.last.seq + 1, hash: "" };
      walk.adrift = true;
    }
    if (done) return;
  }
}

function checkRecord(walk: Walk, record: AuditRecord, place: string): void {
  const { seq, hash } = record;
  if (record.v !== formatVersion) throw unknownVersion(place, record.v);
  const broken = walk.adrift || walk.firstSeq === undefined ? undefined : breakBetween(walk.last, record);
  if (broken) list(walk.problems, `${place}: ${broken}`);
  for (const anchor of walk.anchors) {
    if (anchor.seq !== seq || anchor.hash === hash) continue;
    list(walk.problems, `${place}: record ${seq} is not the one that ${anchor.source} names.`);
  }
  if (record.type === "audit_dropped") walk.droppedTo = Number(record.to);
  if (record.type === "audit_torn_line") list(walk.notes, `${place} replaces a line that a crash left unfinished.`);
  if (record.type === "audit_resumed") list(walk.notes, `${place} ends an outage that lost ${record.lost} records.`);
  if (record.type === "audit_head_lost") {
    list(walk.problems, `${place}: ${headName} was found missing, so records before this one may have been removed.`);
  }
  walk.firstSeq ??= walk.adrift ? seq - walk.last.seq : seq;
  walk.last = { seq, hash };
  walk.adrift = false;
  walk.records += 1;
}

function breakBetween(last: Link, record: AuditRecord): string | undefined {
  if (record.seq > last.seq + 1) return missing(last.seq + 1, record.seq - 1);
  if (record.seq <= last.seq) return `record ${record.seq} is out of order, after record ${last.seq}.`;
  return record.prev === last.hash ? undefined : `record ${last.seq} is not the one that was written before this.`;
}

function checkEnds(walk: Walk, head: Link | undefined): void {
  const { firstSeq = 1, droppedTo, last, problems, notes } = walk;
  if (firstSeq > droppedTo + 1) problems.push(`At the start, ${missing(droppedTo + 1, firstSeq - 1)}`);
  else if (firstSeq > 1) notes.push(`Records 1 to ${firstSeq - 1} were dropped by rotation, as the chain records.`);
  if (!head) problems.push(`${headName} is missing or damaged, so the newest records may have been removed.`);
  for (const { seq, source } of walk.anchors) {
    // A power cut can leave the head on the disk, and only half of the record that it names.
    const reach = last.seq + (walk.torn && source === headName ? 1 : 0);
    if (seq > reach) problems.push(`At the end, ${missing(last.seq + 1, seq)} Record ${seq} is named by ${source}.`);
    if (seq > 0 && seq < firstSeq && source !== headName) {
      problems.push(`The anchor cannot be checked: record ${seq} is no longer in the log. Use a newer one.`);
    }
  }
}

function missing(from: number, to: number): string {
  return from === to ? `record ${from} is missing.` : `records ${from} to ${to} are missing.`;
}

function list(findings: string[], finding: string): void {
  if (findings.length < maxListed) findings.push(finding);
  else if (findings.length === maxListed) findings.push("There are more, which are not listed.");
}

// The head is overwritten in place, so a read that meets a write can mix the two.
function settledHead(dir: string): Link | undefined {
  for (let before = readHead(dir); ; ) {
    const again = readHead(dir);
    if (again?.seq === before?.seq && again?.hash === before?.hash) return again;
    before = again;
  }
}

// All at once, so that rotation cannot drop a file between the listing and the reading.
function openAll(dir: string): { name: string; fd: number }[] {
  const names = listFiles(dir);
  const files = names.flatMap((name) => unlessMissing(() => ({ name, fd: openSync(join(dir, name), "r") })) ?? []);
  if (files.length === names.length || listFiles(dir).join() === names.join()) return files;
  for (const { fd } of files) closeSync(fd);
  return openAll(dir);
}
