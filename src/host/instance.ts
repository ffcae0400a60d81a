import { randomBytes } from "node:crypto";
import {
  chmodSync,
  chownSync,
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { removeInstance } from "../../supervisor/clean-up.js";
import type { CgroupHome, Instance } from "../../supervisor/protocol.js";

/** An instance without its FIFO is taken to be starting for this long. */
const STARTING_MS = 60_000;

/**
 * Claims a share of the state directory. The service holds a FIFO there open: unlike a pid, that tells the living from
 * the dead across restarts and containers, and still answers for a process that is stopped.
 */
export async function openInstance(
  stateDir: string,
  cgroups: CgroupHome | null,
  sandboxGroup: number | null,
): Promise<{ instance: Instance; close(): Promise<void> }> {
  const id = randomBytes(4).toString("hex");
  mkdirSync(join(stateDir, "runs"), { recursive: true, mode: 0o700 });
  const root = realpathSync(stateDir);
  const instance = { id, home: join(root, "instances", id), runs: join(root, "runs"), cgroups };
  // Other users must not read inputs. The sandboxes' own group may pass through, but not list.
  chmodSync(instance.runs, sandboxGroup !== null && giveToGroup(instance.runs, sandboxGroup) ? 0o710 : 0o700);
  mkdirSync(instance.home, { recursive: true, mode: 0o700 });
  writeFileSync(join(instance.home, "cgroups.json"), JSON.stringify(cgroups));
  const fifo = join(instance.home, "starting");
  await execa("mkfifo", [fifo], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  const fd = openSync(fifo, constants.O_RDONLY | constants.O_NONBLOCK);
  renameSync(fifo, join(instance.home, "alive"));
  return { instance, close: () => removeInstance(instance).finally(() => closeSync(fd)) };
}

/** Root without capabilities cannot. It cannot start a sandbox either, and the trial run reports that. */
function giveToGroup(folder: string, group: number): boolean {
  try {
    chownSync(folder, 0, group);
    return true;
  } catch {
    return false;
  }
}

/** Removes what dead instances left. Returns the errors of those that could not be removed. */
export async function sweepInstances(own: Instance): Promise<Error[]> {
  const folder = dirname(own.home);
  const dead = readdirSync(folder).filter((id) => /^[0-9a-f]{8}$/.test(id) && isDead(join(folder, id)));
  const sweeps = dead.map((id) =>
    removeInstance({ id, home: join(folder, id), runs: own.runs, cgroups: cgroupsOf(join(folder, id)) }),
  );
  return (await Promise.allSettled(sweeps)).flatMap((sweep) => (sweep.status === "rejected" ? [sweep.reason] : []));
}

function isDead(home: string): boolean {
  try {
    closeSync(openSync(join(home, "alive"), constants.O_WRONLY | constants.O_NONBLOCK));
    return false;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENXIO") return true;
    return Date.now() - (statSync(home, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) > STARTING_MS;
  }
}

function cgroupsOf(home: string): CgroupHome | null {
  try {
    return JSON.parse(readFileSync(join(home, "cgroups.json"), "utf8"));
  } catch {
    return null;
  }
}
