import { chmodSync, chownSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeInstance } from "../../supervisor/clean-up.js";
import type { CgroupHome, Instance } from "../../supervisor/protocol.js";
import { isAlive, openHolder } from "../store/liveness.js";

/** Claims a share of the state directory, which others leave alone for as long as this process lives. */
export async function openInstance(
  stateDir: string,
  cgroups: CgroupHome | null,
  sandboxGroup: number | null,
): Promise<{ instance: Instance; close(): Promise<void> }> {
  mkdirSync(join(stateDir, "runs"), { recursive: true, mode: 0o700 });
  const root = realpathSync(stateDir);
  const { id, close } = openHolder(root);
  const instance = { id, home: join(root, "instances", id), runs: join(root, "runs"), cgroups };
  const checkouts = join(instance.home, "checkouts");
  mkdirSync(checkouts, { recursive: true, mode: 0o700 });
  // Other users must not read inputs or sessions. The sandboxes' own group may pass through, but not list.
  for (const folder of [instance.runs, checkouts])
    chmodSync(folder, sandboxGroup !== null && giveToGroup(folder, sandboxGroup) ? 0o710 : 0o700);
  writeFileSync(join(instance.home, "cgroups.json"), JSON.stringify(cgroups));
  return { instance, close: () => removeInstance(instance).finally(close) };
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
  const dead = readdirSync(folder).filter((id) => /^[0-9a-f]{8}$/.test(id) && !isAlive(dirname(folder), id));
  const sweeps = dead.map((id) =>
    removeInstance({ id, home: join(folder, id), runs: own.runs, cgroups: cgroupsOf(join(folder, id)) }),
  );
  return (await Promise.allSettled(sweeps)).flatMap((sweep) => (sweep.status === "rejected" ? [sweep.reason] : []));
}

function cgroupsOf(home: string): CgroupHome | null {
  try {
    return JSON.parse(readFileSync(join(home, "cgroups.json"), "utf8"));
  } catch {
    return null;
  }
}
