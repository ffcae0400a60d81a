import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, write } from "node:fs";
import { mkdir, readdir, rmdir } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Meter } from "../backend.js";
import type { CgroupHome, StepLimits } from "../protocol.js";
import { judgeFolders } from "../verdict.js";
import { type Controls, CPU_SHARE, controlV1, controlV2, set } from "./cgroup-files.js";
import { findChild, isGone } from "./proc.js";
import { killMembers } from "./tree.js";
import { withoutCheckpoint } from "./tree-memory.js";

/** How long emptied v1 groups wait for another run. */
const REUSE_MS = 200;

const prefixOf = (owner: string): string => `fumehood-${owner}-`;
const writeInPool = promisify(write);

/**
 * Makes cgroups beneath the service's own. Each sandbox has a new memory group. On v1 it also needs a group in up to three
 * other hierarchies; those hold nothing once they are empty, so a busy host passes them on instead of making more.
 */
export class Cgroups {
  readonly #home: CgroupHome;
  readonly #owner: string;
  readonly #memoryRoot: string;
  readonly #otherRoots: string[];
  /** Names of emptied groups in the other hierarchies, each with the timer that will remove them. */
  readonly #emptied = new Map<string, NodeJS.Timeout>();

  constructor(home: CgroupHome, owner: string) {
    this.#home = home;
    this.#owner = owner;
    [this.#memoryRoot, ...this.#otherRoots] = rootsOf(home);
  }

  /** Each step's process is moved in. Init stays outside, where the out-of-memory killer does not look. */
  async meter(init: number, usual: StepLimits): Promise<Meter> {
    const [name, reused] = [this.#newName(), this.#takeEmptied()];
    const otherName = reused ?? name;
    const group = `${this.#memoryRoot}/${name}`;
    const others = this.#otherRoots.map((root) => `${root}/${otherName}`);
    try {
      for (const folder of reused ? [group] : [group, ...others]) await mkdir(folder);
      const home = this.#home;
      const folderIn = (root: string): string => (root === this.#memoryRoot ? group : `${root}/${otherName}`);
      const controls =
        home.version === 2 ? controlV2(group) : controlV1(group, folderIn(home.pids), folderIn(home.cpuacct));
      if (home.version === 1 && !reused) set(`${folderIn(home.cpu)}/cpu.shares`, 1024 * CPU_SHARE);
      // Set now, so that a step with the usual limits does not wait for it.
      controls.limitMemory(usual.memoryBytes, Number.POSITIVE_INFINITY);
      controls.limitProcesses(usual.processes);
      const admit = async (innerPid: number): Promise<void> => {
        const pid = findChild(init, innerPid);
        if (!pid) throw new Error("the sandbox died while it was set up");
        // The first move waits some milliseconds for a kernel lock, so it leaves the event loop. The next ones do not.
        await moveInto(group, pid);
        for (const folder of others) set(`${folder}/cgroup.procs`, pid);
      };
      const dispose = (): Promise<void> => removeWhenEmpty(group).then(() => this.#keep(otherName, others));
      return {
        sampleMs: 25,
        forgets: home.version === 1,
        admit,
        killSteps: () => killMembers(init),
        dispose,
        ...meterOf(init, controls, usual),
      };
    } catch (error) {
      await Promise.allSettled([group, ...others].map(removeWhenEmpty));
      throw error;
    }
  }

  #newName(): string {
    return `${prefixOf(this.#owner)}${randomUUID().slice(-12)}`;
  }

  #keep(name: string, folders: string[]): void {
    if (folders.length === 0) return;
    const remove = (): void => {
      this.#emptied.delete(name);
      void Promise.allSettled(folders.map(removeWhenEmpty));
    };
    this.#emptied.set(name, setTimeout(remove, REUSE_MS));
  }

  #takeEmptied(): string | undefined {
    const [name, timer] = [...this.#emptied].at(-1) ?? [];
    clearTimeout(timer);
    if (name) this.#emptied.delete(name);
    return name;
  }
}

async function moveInto(folder: string, pid: number): Promise<void> {
  const fd = openSync(`${folder}/cgroup.procs`, constants.O_WRONLY);
  await writeInPool(fd, `${pid}`).finally(() => closeSync(fd));
}

function meterOf(init: number, controls: Controls, usual: StepLimits): Pick<Meter, "begin" | "measure"> {
  let [limits, memoryBytes] = [usual, usual.memoryBytes];
  let [steps, before, peak, wholePeak] = [0, 0, 0, 0];
  let [overFromTheStart, isLasting] = [false, false];

  /** False if more is in use already. Such a limit would kill the waiting process on v2, and is refused on v1. */
  function limitMemory(bytes: number): boolean {
    if (bytes < memoryBytes && bytes < controls.peakBytes()) return false;
    try {
      if (bytes !== memoryBytes) controls.limitMemory(bytes, memoryBytes);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EBUSY") throw error;
      return false;
    }
    memoryBytes = bytes;
    return true;
  }

  return {
    begin(step, lasting) {
      if (steps++ > 0) controls.restart();
      isLasting = lasting;
      overFromTheStart = !limitMemory(step.memoryBytes * (lasting ? 2 : 1));
      if (step.processes !== limits.processes) controls.limitProcesses(step.processes);
      [limits, before, peak, wholePeak] = [step, controls.cpuMs(), 0, 0];
      return !overFromTheStart;
    },
    async measure({ folders, checkpoint }) {
      const whole = controls.peakBytes();
      const heldBytes = isLasting ? controls.heldBytes() : undefined;
      // The kernel's peak would count the checkpoint, so a lasting sandbox's is that of the samples.
      const own = heldBytes && (await withoutCheckpoint(heldBytes, limits.memoryBytes, init, checkpoint));
      [wholePeak, peak] = [Math.max(wholePeak, whole), Math.max(peak, own ?? whole)];
      const isOver = overFromTheStart || (own ?? 0) > limits.memoryBytes;
      return {
        cpuMs: controls.cpuMs() - before,
        peakMemoryBytes: peak,
        heldBytes,
        outOfMemory: isOver || controls.wasOutOfMemory(memoryBytes, wholePeak),
        disk: judgeFolders(folders, limits),
      };
    },
  };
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

/** The memory hierarchy's comes first. v1 controllers may share a hierarchy. */
function rootsOf(home: CgroupHome): [string, ...string[]] {
  if (home.version === 2) return [home.path];
  return [home.memory, ...new Set([home.pids, home.cpuacct, home.cpu].filter((root) => root !== home.memory))];
}
