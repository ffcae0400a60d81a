import { posix } from "node:path";
import type { Invocation } from "./invocations.js";

/** The programs that the `strict` preset denies. */
export const strictPrograms: string[] = [
  "sudo su doas pkexec runuser chroot nsenter unshare mount umount",
  "docker podman nerdctl kubectl",
  "nc ncat netcat socat telnet curl wget ssh scp sftp ftp nmap",
  "chmod chown chgrp chattr setfacl passwd useradd userdel usermod visudo",
  "shutdown reboot halt poweroff init telinit systemctl service launchctl sysctl",
  "crontab at batch",
  "iptables nft insmod rmmod modprobe",
  "dd fdisk sfdisk parted wipefs mkswap shred",
].flatMap((group) => group.split(" "));

/** What else it denies, each under the words that finish "The shell screen denies…". */
export const strictPatterns: Record<string, (invocation: Invocation) => boolean> = {
  "a recursive delete of a broad target": deletesBroadly,
  "a write to /etc": (invocation) => targetsOf(invocation).some((path) => /^(\/private)?\/etc(\/|$)/.test(path)),
  "a write to a block device": (invocation) => targetsOf(invocation).some((path) => blockDevice.test(path)),
  "making a file system": ({ program }) => /^(mkfs(\.|$)|mke2fs$|newfs)/.test(program),
  "a fork bomb": ({ program, within, forks }) => forks && within.includes(program),
  eval: ({ program }) => program === "eval",
  "wiping the history": wipesHistory,
  "overriding PATH or LD_PRELOAD": (invocation) => variablesSetBy(invocation).some((name) => steering.test(name)),
};

const blockDevice = /^\/dev\/((sd|hd|vd|xvd)[a-z]|(nvme|mmcblk|loop|md|dm-|nbd|r?disk)\d|(mapper|disk|block)\/)/;
const broadTarget = /^(\/[^/]*|\/(home|Users)\/[^/]+|~[^/]*|\$\{?(HOME|PWD)\}?|\.|\.\.(\/\.\.)*|\.?\*)$/;
const steering = /^(PATH|LD_PRELOAD)$/;

function deletesBroadly({ program, args }: Invocation): boolean {
  // `find . -name '*.pyc' -delete` picks its files, so only a search with no test, or from the top, is broad.
  if (program === "find" && args.includes("-delete"))
    return isBroad(args[0] ?? "") && (args[1] === "-delete" || args[0] === "/");
  const recursive = args.some((word) => word === "--recursive" || (/^-[a-z]+$/i.test(word) && /r/i.test(word)));
  return program === "rm" && recursive && operandsOf(args).some(isBroad);
}

function isBroad(target: string): boolean {
  const parts = posix.normalize(target).split("/");
  while (parts.length > 1 && (parts.at(-1) === "" || parts.at(-1) === "*")) parts.pop();
  return target !== "" && broadTarget.test(parts.join("/") || "/");
}

function wipesHistory(invocation: Invocation): boolean {
  const { program, args } = invocation;
  return (
    (program === "history" && args.some((word) => /^-[a-z]*[cd]/.test(word))) ||
    (program === "set" && args.join(" ").includes("+o history")) ||
    variablesSetBy(invocation).some((name) => /^HIST(FILE|SIZE|FILESIZE)$/.test(name)) ||
    targetsOf(invocation).some((path) => /(^|\/)\.(\w+_)?history$/.test(path))
  );
}

function targetsOf({ program, args, writes }: Invocation): string[] {
  const inPlace = program === "sed" && args.some((word) => /^(-[a-zA-Z]*i|--in-place)/.test(word));
  const all = inPlace || ["tee", "rm", "mv", "touch", "truncate", "mkdir", "rmdir", "unlink"].includes(program);
  const last = ["cp", "install", "ln", "rsync"].includes(program);
  const named = all ? operandsOf(args) : last ? operandsOf(args).slice(-1) : [];
  return [...writes, ...named].map((path) => posix.normalize(path));
}

function variablesSetBy({ program, args, assignments }: Invocation): string[] {
  const declares = ["export", "declare", "typeset", "local", "readonly"].includes(program);
  const words = [...assignments, ...(declares ? args.filter((word) => word.includes("=")) : [])];
  return [...words.map((word) => /^\w*/.exec(word)?.[0] ?? ""), ...(program === "unset" ? args : [])];
}

function operandsOf(args: string[]): string[] {
  return args.filter((word) => !word.startsWith("-"));
}
