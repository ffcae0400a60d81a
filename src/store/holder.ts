import { createHash, randomBytes } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { hasCode } from "./files.js";

/**
 * Names a lock's holder as `<pid>.<start time>.<PID space>.<random>`, so that others can tell whether it still lives.
 * The start time tells a reused pid apart. The space says where the pid means anything: this boot, this container.
 */
export function newHolder(): string {
  return [process.pid, procStat(process.pid)?.started ?? "", pidSpace(), randomBytes(4).toString("hex")].join(".");
}

/** What the holder `self` can tell about `other`. */
export function fateOf(other: string, self: string): "alive" | "dead" | "unknown" {
  const [pid, started, space] = other.split(".");
  if (space !== self.split(".")[2]) return "unknown";
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return "dead";
  }
  const stat = procStat(Number(pid));
  if (!stat || !started) return "unknown";
  return stat.started === started && stat.state !== "Z" ? "alive" : "dead";
}

function procStat(pid: number) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    // The command's name comes before these fields, and may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { state: fields[0], started: fields[19] };
  } catch {
    return undefined;
  }
}

function pidSpace(): string {
  let space: string;
  try {
    space = readFileSync("/proc/sys/kernel/random/boot_id", "utf8") + readlinkSync("/proc/self/ns/pid");
  } catch {
    space = hostname();
  }
  return createHash("sha256").update(space).digest("hex").slice(0, 12);
}
