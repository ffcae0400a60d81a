import { readdirSync } from "node:fs";
import type { Meter } from "./meter.js";
import { childrenOf, isGone, numberAfter, readKernelFile, statOf } from "./proc.js";

/** Columns of /proc/<pid>/stat, counted from the state. */
const [USER, SYSTEM, CHILD_USER, CHILD_SYSTEM, STARTED, STACK] = [11, 12, 13, 14, 19, 25];
const MS_PER_TICK = 10;
const SOCKET_BUFFER_BYTES = 256 * 1024;

interface Member {
  pid: number;
  /** The /proc folder of a live thread. A process whose first thread has exited shows no memory in its own. */
  path: string;
}

/** Samples every process beneath a sandbox's init, for hosts that delegate no cgroup. */
export function createWatchdog(init: number, program: number): Meter {
  const ownTicks = new Map<string, number>();
  let endedTicks = 0;
  let [limit, ticksBefore, mostTicks] = [0, 0, 0];
  let peak: number | null = null;

  function countTicks(members: Member[]): number {
    // A process that was waited for lives on in its parent's totals. One that was not is known only from samples.
    let total = sum(statOf(`/proc/${init}`), CHILD_USER, CHILD_SYSTEM);
    const previous = new Map(ownTicks);
    ownTicks.clear();
    for (const { pid } of members) {
      const stat = statOf(`/proc/${pid}`);
      total += sum(stat, USER, SYSTEM, CHILD_USER, CHILD_SYSTEM);
      ownTicks.set(`${pid}:${stat[STARTED]}`, sum(stat, USER, SYSTEM));
    }
    for (const [key, ticks] of previous) if (!ownTicks.has(key)) endedTicks += ticks;
    const sampled = [...ownTicks.values()].reduce((all, ticks) => all + ticks, endedTicks);
    return Math.max(total, sampled);
  }

  return {
    sampleMs: 20,
    begin(limits) {
      limit = limits.memoryBytes;
      ticksBefore = sum(statOf(`/proc/${program}`), USER, SYSTEM);
      return true;
    },
    measure(fileBytes) {
      const members = listMembers(init);
      mostTicks = Math.max(mostTicks, countTicks(members));
      const bytes = fileBytes + countMemory(init, members, limit - fileBytes);
      if (members.length > 0 || peak !== null) peak = Math.max(peak ?? 0, bytes);
      const cpuMs = Math.max(0, mostTicks - ticksBefore) * MS_PER_TICK;
      return { cpuMs, peakMemoryBytes: peak, outOfMemory: bytes > limit || socketBytes(init) > limit };
    },
    dispose: async () => {},
  };
}

/** What sits in a socket's buffer cannot be seen from here, so each counts as full. */
function socketBytes(init: number): number {
  return SOCKET_BUFFER_BYTES * numberAfter(readKernelFile(`/proc/${init}/net/sockstat`), "sockets: used ");
}

function listMembers(init: number): Member[] {
  const members: Member[] = [];
  const pids = new Set(childrenOf(init));
  for (const pid of pids) {
    const threads = listThreads(pid);
    for (const thread of threads) for (const child of childrenOf(pid, thread)) pids.add(child);
    const live = threads.find((thread) => !["Z", undefined].includes(statOf(`/proc/${pid}/task/${thread}`)[0]));
    members.push({ pid, path: `/proc/${pid}/task/${live ?? pid}` });
  }
  return members;
}

function listThreads(pid: number): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`);
  } catch (error) {
    if (isGone(error)) return [];
    throw error;
  }
}

/**
 * Resident sizes are cheap to read, but count a shared page once for each process. Only when they pass `room` are the
 * page tables walked for each process's share, which can take milliseconds.
 */
function countMemory(init: number, members: Member[], room: number): number {
  const stack = statOf(`/proc/${init}`)[STACK];
  const isFork = ({ path }: Member): boolean => statOf(path)[STACK] === stack;
  const resident = members.map(({ path }) => {
    const status = readKernelFile(`${path}/status`);
    return kibibytes(status, "RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:");
  });
  const roughly = resident.reduce((all, bytes) => all + bytes, 0);
  // A fork of init that has not called exec holds the same share of the template's pages as init does.
  if (roughly <= room) {
    const inherited = members.some(isFork) ? kibibytes(readKernelFile(`/proc/${init}/status`), "RssAnon:") : 0;
    return Math.max(0, roughly - inherited * members.filter(isFork).length);
  }
  const inherited = shareOf(`/proc/${init}`);
  return members.reduce((all, member) => all + Math.max(0, shareOf(member.path) - (isFork(member) ? inherited : 0)), 0);
}

function shareOf(path: string): number {
  const rollup = readKernelFile(`${path}/smaps_rollup`);
  const own = kibibytes(rollup, "Pss_Anon:", "SwapPss:") + kibibytes(readKernelFile(`${path}/status`), "VmPTE:");
  if (kibibytes(rollup, "Pss_Shmem:") === 0) return own;
  // Mapped files of the writable folders are counted as files. Shared anonymous mappings are not.
  const mappings = readKernelFile(`${path}/smaps`).split(" /dev/zero (deleted)\n").slice(1);
  return mappings.reduce((all, mapping) => all + kibibytes(mapping, "Pss:"), own);
}

function kibibytes(text: string, ...keys: string[]): number {
  return keys.reduce((all, key) => all + 1024 * numberAfter(text, key), 0);
}

function sum(stat: string[], ...columns: number[]): number {
  return columns.reduce((all, column) => all + Number(stat[column] ?? 0), 0);
}
