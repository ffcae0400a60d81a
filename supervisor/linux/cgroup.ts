import { existsSync, writeFileSync } from "node:fs";
import { mkdir, readdir, rmdir, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { CgroupHome, JobLimits } from "../protocol.js";
import type { Meter } from "./meter.js";
import { isGone, numberAfter, readKernelFile } from "./proc.js";

const prefixOf = (owner: string): string => `fumehood-${owner}-`;

/**
 * Makes a cgroup beneath the service's own, and moves the waiting program into it. Its init stays outside, where the
 * out-of-memory killer does not look. Making and moving wait for kernel locks, so they leave the event loop.
 */
export async function createCgroup(home: CgroupHome, owner: string, pid: number): Promise<Meter> {
  const name = `${prefixOf(owner)}${pid}`;
  const folders = rootsOf(home).map((root) => `${root}/${name}`);
  const dispose = async (): Promise<void> => {
    for (const folder of folders) await removeWhenEmpty(folder);
  };
  try {
    for (const folder of folders) await mkdir(folder);
    for (const folder of folders) await writeFile(`${folder}/cgroup.procs`, `${pid}`);
  } catch (error) {
    await Promise.allSettled(folders.map((folder) => rmdir(folder)));
    throw error;
  }
  const controls =
    home.version === 2
      ? controlV2(`${home.path}/${name}`)
      : controlV1(`${home.memory}/${name}`, `${home.pids}/${name}`, `${home.cpuacct}/${name}`);
  return { sampleMs: 25, dispose, ...controls };
}

function controlV2(group: string): Pick<Meter, "begin" | "measure"> {
  const cpuMs = (): number => numberAfter(readKernelFile(`${group}/cpu.stat`), "usage_usec ") / 1e3;
  let before = 0;
  let peak = 0;
  return {
    begin({ memoryBytes, processes }: JobLimits) {
      writeFileSync(`${group}/memory.oom.group`, "1");
      writeIfPresent(`${group}/memory.swap.max`, 0);
      writeFileSync(`${group}/memory.max`, `${memoryBytes}`);
      writeFileSync(`${group}/pids.max`, `${processes}`);
      before = cpuMs();
      return true;
    },
    measure() {
      // memory.peak came with Linux 5.19.
      peak = Math.max(
        peak,
        Number(readKernelFile(`${group}/memory.peak`) || readKernelFile(`${group}/memory.current`)),
      );
      const outOfMemory = numberAfter(readKernelFile(`${group}/memory.events`), "oom_kill ") > 0;
      return { cpuMs: cpuMs() - before, peakMemoryBytes: peak, outOfMemory };
    },
  };
}

function controlV1(memory: string, pids: string, cpuacct: string): Pick<Meter, "begin" | "measure"> {
  const cpuMs = (): number => Number(readKernelFile(`${cpuacct}/cpuacct.usage`)) / 1e6;
  let before = 0;
  let overFromTheStart = false;
  return {
    begin({ memoryBytes, processes }: JobLimits) {
      try {
        writeFileSync(`${memory}/memory.limit_in_bytes`, `${memoryBytes}`);
        writeIfPresent(`${memory}/memory.memsw.limit_in_bytes`, memoryBytes);
      } catch (error) {
        // v1 refuses a limit below what the waiting interpreter already uses.
        if ((error as NodeJS.ErrnoException).code !== "EBUSY") throw error;
        overFromTheStart = true;
      }
      writeFileSync(`${pids}/pids.max`, `${processes}`);
      before = cpuMs();
      return !overFromTheStart;
    },
    measure: () => ({
      cpuMs: cpuMs() - before,
      peakMemoryBytes: Number(readKernelFile(`${memory}/memory.max_usage_in_bytes`)),
      outOfMemory:
        overFromTheStart || /^(oom_kill|under_oom) [1-9]/m.test(readKernelFile(`${memory}/memory.oom_control`)),
    }),
  };
}

/** Swap is not accounted on every host. */
function writeIfPresent(path: string, value: number): void {
  if (existsSync(path)) writeFileSync(path, `${value}`);
}

export async function listCgroups(home: CgroupHome, owner: string): Promise<string[]> {
  const lists = rootsOf(home).map(async (root) => {
    const names = await readdir(root).catch(() => []);
    return names.filter((name) => name.startsWith(prefixOf(owner))).map((name) => `${root}/${name}`);
  });
  return (await Promise.all(lists)).flat();
}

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
  return home.version === 2 ? [home.path] : [...new Set([home.memory, home.pids, home.cpuacct])];
}
