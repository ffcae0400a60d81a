import { closeSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { LiveRecord } from "../../sessions/live-records.js";
import { flushToDisk } from "../../store/files.js";
import type { Core } from "../core.js";
import { bytesOf } from "./kept-inputs.js";
import type { Lease } from "./lease.js";

export const savedPathOf = ({ store }: Core, session: string): string => `${store.live.folderOf(session)}/variables`;

/** A record's change when all its variables have gone. */
export function lostAll(record: LiveRecord, cause: string): Partial<LiveRecord> {
  const lost = [...new Set([...record.lost, ...record.variables.map(({ name }) => name)])].sort();
  return { state: "lost", lease: null, variables: [], lost, cause, runs: [], profile: null };
}

/** Has the interpreter write its variables out. The service stores the bytes, and never reads them. */
export async function save(core: Core, session: string, lease: Lease, signal: AbortSignal, why: string): Promise<void> {
  const { live } = core.store;
  const [path, draft] = [savedPathOf(core, session), `${savedPathOf(core, session)}-${lease.id}`];
  const room = Math.max(0, core.settings.live_saved_mb * 2 ** 20 - bytesOf(live.get(session).inputs));
  const written = lease.hasInterpreter
    ? await write(lease, draft, room, signal).catch((error: NodeJS.ErrnoException) => ({
        problem: `the host's disk failed (${error.code})`,
        lost: [],
        cpuMs: 0,
      }))
    : null;
  const change = (record: LiveRecord): Partial<LiveRecord> => {
    // Another service has taken the session over, or it has been restarted.
    if (record.lease !== lease.id) return {};
    if (!written) return { lease: null, state: record.state === "memory" ? "saved" : record.state };
    const owedCpuMs = record.owedCpuMs + written.cpuMs;
    if (written.problem) return { ...lostAll(record, `they could not be saved: ${written.problem}`), owedCpuMs };
    renameSync(draft, path);
    const variables = record.variables.filter(({ name }) => !written.lost.includes(name));
    return { state: "saved", lease: null, variables, lost: [...record.lost, ...written.lost], owedCpuMs };
  };
  try {
    await live.update(session, change, true);
  } finally {
    rmSync(draft, { force: true });
  }
  const { problem = null, lost = [], cpuMs = 0 } = written ?? {};
  await core.journal.write({ type: "live_save", session, cause: why, problem, lost: lost.length, cpu_ms: cpuMs });
}

async function write(lease: Lease, path: string, room: number, signal: AbortSignal) {
  mkdirSync(path.slice(0, path.lastIndexOf("/")), { recursive: true, mode: 0o700 });
  const fd = openSync(path, "w", 0o600);
  const failed = new AbortController();
  let size = 0;
  // Written before the next part is taken, so a slow disk slows the sandbox and fills no memory.
  const onSaved = (bytes: Uint8Array): void => {
    size += bytes.length;
    try {
      if (size > room) failed.abort("they need more room than live_saved_mb leaves");
      if (!failed.signal.aborted) writeFileSync(fd, bytes);
    } catch (error) {
      failed.abort(`the host's disk failed (${(error as NodeJS.ErrnoException).code})`);
    }
  };
  const stop = AbortSignal.any([signal, failed.signal]);
  const outcome = await lease.keepHouse({ kind: "save", bytes: room }, stop, onSaved).finally(() => closeSync(fd));
  await flushToDisk(path);
  const { status, notes, cpuMs } = outcome;
  const isWhole = status === "ok" && notes.lost !== null;
  const problem = stop.aborted ? `${stop.reason}` : isWhole ? null : `saving ended with the status ${status}`;
  return { problem, lost: notes.lost ?? [], cpuMs: Math.round(cpuMs ?? 0) };
}
