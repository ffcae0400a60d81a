import { existsSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import type { Probe } from "../../conformance/probe.js";

/** What decides which probes can run. */
export const thisHost = {
  linux: process.platform === "linux",
  x64: process.arch === "x64",
  root: process.getuid?.() === 0,
  underSeccomp: process.platform === "linux" && /^Seccomp:\s*2/m.test(readFileSync("/proc/self/status", "utf8")),
  ipv6: Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ address }) => address === "::1")),
  vsock: existsSync("/dev/vsock"),
};

type Conditions = typeof thisHost & { warm: boolean; hasOwnKernel?: boolean };

/** The probes that may be skipped, and where. Any other must run. */
export const exemptions: { where(conditions: Conditions): boolean; reason: string; ids: string[] }[] = [
  {
    where: ({ warm }) => !warm,
    reason: "the cold path has no template",
    ids: ["template-pages", "template-replaced"],
  },
  {
    where: ({ hasOwnKernel }) => hasOwnKernel,
    reason: "no two sandboxes share a template",
    ids: ["template-replaced"],
  },
  { where: ({ x64 }) => !x64, reason: "its 32-bit call is x86 code", ids: ["foreign-abi"] },
  { where: ({ ipv6 }) => !ipv6, reason: "the host has no IPv6 loopback", ids: ["tcp6", "tcp-mapped"] },
  { where: ({ vsock }) => !vsock, reason: "the host has no AF_VSOCK", ids: ["socket-family"] },
  {
    where: ({ root }) => !root,
    reason: "a sysctl or AppArmor may refuse this to an ordinary user outside the sandbox too",
    ids: ["call-bpf", "call-perf_event_open", "call-userfaultfd", "user-namespace", "clone-namespace"],
  },
  {
    where: ({ underSeccomp }) => underSeccomp,
    reason: "a container's own filter may refuse this outside the sandbox too",
    ids: [
      ...["call-clone3", "call-setns", "call-open_tree", "call-chroot", "call-keyctl", "call-add_key", "call-bpf"],
      ...["call-perf_event_open", "call-userfaultfd", "call-io_uring_setup", "socket-family"],
    ],
  },
];

/** Why a probe may be skipped, or undefined if it must run. */
export function exemptionOf({ id, only }: Probe, conditions: Conditions): string | undefined {
  if (only && !conditions.linux) return "it needs Linux";
  return exemptions.find(({ where, ids }) => where(conditions) && ids.includes(id))?.reason;
}
