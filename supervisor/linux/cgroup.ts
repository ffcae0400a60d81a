import { randomUUID } from "node:crypto";
import { closeSync, constants, existsSync, openSync, write, writeSync } from "node:fs";
import { mkdir, readdir, rmdir } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { CgroupHome, JobLimits } from "../protocol.js";
import type { Meter } from "./meter.js";
import { isGone, numberAfter, readKernelFile } from "./proc.js";

/** The files of one run's cgroup, which differ between v1 and v2. */
interface Controls {
  limitMemory(bytes: number, previous: number): void;
  limitProcesses(count: number): void;
  cpuMs(): number;
  peakBytes(): number;
  /** At its own limit. A kill because the host ran short is not the program's fault. */
  wasOutOfMemory(limit: number): boolean;
}

const prefixOf = (owner: string): string => `fumehood-${owner}-`;
const writeInPool = promisify(write);

/**
 * Makes a cgroup beneath the service's own, and moves the waiting program into it. Its init stays outside, where the
 * out-of-memory killer does not look. Making and moving wait for kernel locks, so they leave the event loop.
 */
export async function createCgroup(home: CgroupHome, owner: string, pid: number, usual: JobLimits): Promise<Meter> {
  const name = `${prefixOf(owner)}${randomUUID().slice(-12)}`;
  const folders = rootsOf(home).map((root) => `${root}/${name}`);
  const dispose = (): Promise<void> => inEach(folders, removeWhenEmpty);
  try {
    await inEach(folders, (folder) => mkdir(folder));
    const controls = home.version === 2 ? controlV2(`${home.path}/${name}`) : controlV1(home, name);
    // Set now, so that a job with the usual limits does not wait for it.
    controls.limitMemory(usual.memoryBytes, Number.POSITIVE_INFINITY);
    controls.limitProcesses(usual.processes);
    await inEach(folders, (folder) => moveInto(folder, pid));
    return { sampleMs: 25, dispose, ...meterOf(controls, usual) };
  } catch (error) {
    // A move may have succeeded, so the folders can go only once the caller has killed the sandbox.
    dispose().catch(() => {});
    throw error;
  }
}

/** Fails only when all have ended, so that a clean-up does not race them. */
async function inEach(folders: string[], act: (folder: string) => Promise<unknown>): Promise<void> {
  for (const result of await Promise.allSettled(folders.map(act)))
    if (result.status === "rejected") throw result.reason;
}

async function moveInto(folder: string, pid: number): Promise<void> {
  const fd = openSync(`${folder}/cgroup.procs`, constants.O_WRONLY);
  await writeInPool(fd, `${pid}`).finally(() => closeSync(fd));
}

function meterOf(controls: Controls, usual: JobLimits): Pick<Meter, "begin" | "measure"> {
  let [before, peak, limit] = [0, 0, 0];
  let overFromTheStart = false;
  return {
    begin({ memoryBytes, processes }) {
      limit = memoryBytes;
      // A limit below what the waiting interpreter already uses would kill it on v2, and is refused on v1.
      overFromTheStart = limit < usual.memoryBytes && limit < controls.peakBytes();
      try {
        if (limit !== usual.memoryBytes && !overFromTheStart) controls.limitMemory(limit, usual.memoryBytes);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EBUSY") throw error;
        overFromTheStart = true;
      }
      if (processes !== usual.processes) controls.limitProcesses(processes);
      before = controls.cpuMs();
      return !overFromTheStart;
    },
    measure() {
      peak = Math.max(peak, controls.peakBytes());
      const outOfMemory = overFromTheStart || controls.wasOutOfMemory(limit);
      return { cpuMs: controls.cpuMs() - before, peakMemoryBytes: peak, outOfMemory };
    },
  };
}

function controlV2(group: string): Controls {
  const read = (file: string): string => readKernelFile(`${group}/${file}`);
  set(`${group}/memory.oom.group`, 1);
  // Swap is not accounted on every host.
  if (existsSync(`${group}/memory.swap.max`)) set(`${group}/memory.swap.max`, 0);
  return {
    limitMemory: (bytes) => set(`${group}/memory.max`, bytes),
    limitProcesses: (count) => set(`${group}/pids.max`, count),
    cpuMs: () => numberAfter(read("cpu.stat"), "usage_usec ") / 1e3,
    // memory.peak came with Linux 5.19.
    peakBytes: () => Number(read("memory.peak") || read("memory.current")),
    wasOutOfMemory: () => /^oom [1-9].*^oom_kill [1-9]/ms.test(read("memory.events")),
  };
}

function controlV1(home: CgroupHome & { version: 1 }, name: string): Controls {
  const memory = `${home.memory}/${name}/memory`;
  const withSwap = `${memory}.memsw.limit_in_bytes`;
  const limits = [`${memory}.limit_in_bytes`, ...(existsSync(withSwap) ? [withSwap] : [])];
  const peakBytes = (): number => Number(readKernelFile(`${memory}.max_usage_in_bytes`));
  return {
    limitMemory(bytes, previous) {
      // The limit with swap may never be the lower one.
      for (const file of bytes < previous ? limits : limits.toReversed()) set(file, bytes);
      // v1 counts TCP buffers apart, and only once they have a limit.
      if (existsSync(`${memory}.kmem.tcp.limit_in_bytes`)) set(`${memory}.kmem.tcp.limit_in_bytes`, bytes);
    },
    limitProcesses: (count) => set(`${home.pids}/${name}/pids.max`, count),
    cpuMs: () => Number(readKernelFile(`${home.cpuacct}/${name}/cpuacct.usage`)) / 1e6,
    peakBytes,
    wasOutOfMemory: (limit) =>
      peakBytes() > 0.9 * limit && /^(oom_kill|under_oom) [1-9]/m.test(readKernelFile(`${memory}.oom_control`)),
  };
}

function set(path: string, value: number): void {
  const fd = openSync(path, constants.O_WRONLY);
  try {
    writeSync(fd, `${value}`);
  } finally {
    closeSync(fd);
  }
}

export async function listCgroups(home: CgroupHome, owner: string): Promise<string[]> {
  const lists = rootsOf(home).map(async (root) => {
    const names = await readdir(root).catch(() => []);
    return names.filter((name) => name.startsWith(prefixOf(owner))).map((name) => `${root}/${name}`);
  });
  return (await Promise.all(lists)).flat();
}

/** Its processes must be dead or dying. */
export async function removeWhenEmpty(folder: string): Promise<void> {
  for (let delay = 2; ; delay *= 2) {
    try {
      return await rmdir(folder);
    } catch (error) {
      if (isGone(error)) return;
      if (delay > 4000) throw error;
      await sleep(delay);
    }
  }
}

function rootsOf(home: CgroupHome): string[] {
  return home.version === 2 ? [home.path] : [...new Set([home.memory, home.pids, home.cpuacct, home.cpu])];
}
