import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { encodeEvent } from "./fields.js";
import { firstSeqOf, listFiles } from "./folder.js";
import { append, type LogEnd, startFile } from "./log-end.js";

/** What the chain's own fields add to a line, at most. */
const sealBytes = 256;

/** Starts a new file if this record would overfill the present one, and drops the oldest files beyond the cap. */
export function makeRoom(logEnd: LogEnd, members: string, maxBytes: number): void {
  const fileBytes = Math.min(maxBytes / 8, 64 * 2 ** 20);
  const lineBytes = Buffer.byteLength(members) + sealBytes;
  if (logEnd.size === 0 || logEnd.size + lineBytes <= fileBytes) return;

  const names = listFiles(logEnd.dir);
  const dropped = oldestBeyond(logEnd.dir, names, maxBytes - Math.max(fileBytes, lineBytes + 2 * sealBytes));
  startFile(logEnd);
  if (dropped.length === 0) return;
  // The chain itself says what was dropped, before it is. Any other missing file was removed by someone else.
  const range = { from: firstSeqOf(dropped[0] ?? ""), to: firstSeqOf(names[dropped.length] ?? logEnd.file.name) - 1 };
  append(logEnd, encodeEvent({ type: "audit_dropped", files: dropped, ...range }));
  for (const name of dropped) rmSync(join(logEnd.dir, name), { force: true });
}

function oldestBeyond(dir: string, names: string[], room: number): string[] {
  let total = 0;
  const newestBeyond = names.findLastIndex((name) => {
    total += statSync(join(dir, name)).size;
    return total > room;
  });
  return names.slice(0, newestBeyond + 1);
}
