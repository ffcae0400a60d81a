import { accessSync, constants, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { execaSync } from "execa";
import { readKernelFile, statOf } from "../../supervisor/linux/proc.js";
import type { CgroupHome } from "../../supervisor/protocol.js";

/** v2 keeps processes in leaves, so the service moves into this one, beside its runs. */
const LEAF = "fumehood-host";

/** Where this service may make cgroups: beneath its own, and nowhere else. Throws the reason when it may not. */
export function claimCgroups(): CgroupHome {
  const [memory, pids, cpuacct, cpu] = ["memory", "pids", "cpuacct", "cpu"].map(ownCgroup);
  if (memory && pids && cpuacct && cpu) {
    for (const folder of [memory, pids, cpuacct, cpu]) requireWritable(folder);
    return { version: 1, memory, pids, cpuacct, cpu };
  }
  const own = ownCgroup("");
  if (!own) throw new Error("no cgroup file system with the memory and pids controllers is mounted");
  const path = basename(own) === LEAF ? dirname(own) : own;
  const controllers = readKernelFile(join(path, "cgroup.controllers")).split(/\s/);
  if (!controllers.includes("memory") || !controllers.includes("pids")) {
    throw new Error("the service's cgroup is not given the memory and pids controllers");
  }
  requireWritable(path);
  requireWritable(join(path, "cgroup.procs"));
  if (existsSync("/run/systemd/system")) requireDelegated(path);
  // Only the root cgroup, which has no type, may hold both processes and limited children.
  if (existsSync(join(path, "cgroup.type"))) moveToLeaf(path);
  // With the cpu controller a run competes as one, however many busy processes it has.
  writeFileSync(join(path, "cgroup.subtree_control"), `+memory +pids${controllers.includes("cpu") ? " +cpu" : ""}`);
  return { version: 2, path };
}

/** The folder of this process's cgroup for a v1 controller, or for "" in v2. */
export function ownCgroup(controller: string): string | undefined {
  const path = readKernelFile("/proc/self/cgroup")
    .split("\n")
    .map((line) => /^\d+:([^:]*):(.*)$/.exec(line))
    .find((match) => match?.[1]?.split(",").includes(controller))?.[2];
  if (path === undefined) return undefined;
  for (const line of readKernelFile("/proc/self/mountinfo").split("\n")) {
    const [, root = "", mountPoint = "", type, options = ""] =
      /^(?:\S+ ){3}(\S+) (\S+) .* - (\S+) \S+ (\S+)$/.exec(line) ?? [];
    const matches = controller ? type === "cgroup" && options.split(",").includes(controller) : type === "cgroup2";
    if (matches && !relative(root, path).startsWith("..")) return join(mountPoint, relative(root, path));
  }
  return undefined;
}

/** Root can write to any cgroup. But unless its unit has `Delegate=`, systemd takes the controllers back at a reload. */
export function requireDelegated(path: string, systemctl = "systemctl"): void {
  const unit = path.split("/").findLast((part) => /\.(service|scope)$/.test(part));
  if (!unit) return;
  const manager = /\/user@\d+\.service\/.*\.(service|scope)/.test(path) ? ["--user"] : [];
  const { stdout } = execaSync(systemctl, [...manager, "show", "--property=Delegate", "--value", "--", unit], {
    reject: false,
    timeout: 5000,
  });
  if (stdout !== "yes") throw new Error(`systemd does not say that ${unit} has Delegate=yes`);
}

function requireWritable(path: string): void {
  try {
    accessSync(path, constants.W_OK);
  } catch {
    throw new Error("the service's cgroup is not delegated to it");
  }
}

/** Moves the service's process group (npm and its shell too), but never a stranger such as a login shell. */
function moveToLeaf(path: string): void {
  const groupOf = (pid: string): string | undefined => statOf(`/proc/${pid}`)[2];
  const members = readKernelFile(join(path, "cgroup.procs")).split("\n").filter(Boolean);
  if (members.some((pid) => groupOf(pid) !== groupOf("self"))) {
    throw new Error("the service shares its cgroup with other processes");
  }
  mkdirSync(join(path, LEAF), { recursive: true });
  for (const pid of members) writeFileSync(join(path, LEAF, "cgroup.procs"), pid);
}
