import type { Syscall } from "./syscalls.js";

export const errnos = { EPERM: 1, ENOSYS: 38, EAFNOSUPPORT: 97 } as const;

/** A test of one argument's low 32 bits, which is all that the kernel reads of these. */
export type Condition =
  { arg: number; anyBit: number } | { arg: number; oneOf: number[] } | { arg: number; noneOf: number[] };

/** The calls fail with the errno, when every condition holds. Nothing is killed, so a program can report or fall back. */
export interface Rule {
  calls: Syscall[];
  errno: keyof typeof errnos;
  when?: Condition[];
}

const CLONE_NEW_ANY = 0x7e020000;
const [TIOCSTI, TIOCLINUX] = [0x5412, 0x541c];
const [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK] = [1, 2, 10, 16];
const NETLINK_ROUTE = 0;
const INIT = 1;
const PRIO_USER = 2;

/** What a template needs in order to make a sandbox. Each fork denies these to itself before it takes a job. */
export const sandboxMaking: readonly Rule[] = [
  { calls: ["mount"], errno: "EPERM" },
  { calls: ["clone"], errno: "EPERM", when: [{ arg: 0, anyBit: CLONE_NEW_ANY }] },
];

/** Denied to everything inside bubblewrap, templates included. */
export const denyList: readonly Rule[] = [
  // Namespaces and mounts: the way to new privileges.
  {
    calls: [
      "unshare",
      "setns",
      "umount2",
      "pivot_root",
      "chroot",
      "open_tree",
      "open_tree_attr",
      "move_mount",
      "fsopen",
      "fsconfig",
      "fsmount",
      "fspick",
      "mount_setattr",
    ],
    errno: "EPERM",
  },
  // Reaching into another process.
  {
    calls: [
      "ptrace",
      "process_vm_readv",
      "process_vm_writev",
      "kcmp",
      "pidfd_getfd",
      "process_madvise",
      "move_pages",
      "migrate_pages",
    ],
    errno: "EPERM",
  },
  // Keyrings, which no namespace separates.
  { calls: ["add_key", "request_key", "keyctl"], errno: "EPERM" },
  // Large kernel interfaces with a history of exploits.
  {
    calls: ["bpf", "perf_event_open", "userfaultfd", "fanotify_init", "modify_ldt", "open_by_handle_at"],
    errno: "EPERM",
  },
  // The host's own administration.
  {
    calls: [
      "init_module",
      "finit_module",
      "delete_module",
      "kexec_load",
      "kexec_file_load",
      "reboot",
      "swapon",
      "swapoff",
      "acct",
      "quotactl",
      "quotactl_fd",
      "syslog",
      "settimeofday",
      "clock_settime",
      "iopl",
      "ioperm",
      "uselib",
      "vhangup",
    ],
    errno: "EPERM",
  },
  // Reported as missing, so that libraries fall back. A filter cannot read clone3's flags or see what a ring does.
  { calls: ["clone3", "io_uring_setup", "io_uring_enter", "io_uring_register", "memfd_secret"], errno: "ENOSYS" },
  // Typing into a terminal.
  { calls: ["ioctl"], errno: "EPERM", when: [{ arg: 1, oneOf: [TIOCSTI, TIOCLINUX] }] },
  // Families such as AF_VSOCK pass through a network namespace. Listing interfaces needs NETLINK_ROUTE.
  {
    calls: ["socket", "socketpair"],
    errno: "EAFNOSUPPORT",
    when: [{ arg: 0, noneOf: [AF_UNIX, AF_INET, AF_INET6, AF_NETLINK] }],
  },
  {
    calls: ["socket"],
    errno: "EAFNOSUPPORT",
    when: [
      { arg: 0, oneOf: [AF_NETLINK] },
      { arg: 2, noneOf: [NETLINK_ROUTE] },
    ],
  },
  // Starving the sandbox's init, which reports how the program ended.
  {
    calls: ["prlimit64", "sched_setscheduler", "sched_setattr", "sched_setaffinity"],
    errno: "EPERM",
    when: [{ arg: 0, oneOf: [INIT] }],
  },
  { calls: ["setpriority"], errno: "EPERM", when: [{ arg: 1, oneOf: [INIT] }] },
  { calls: ["setpriority"], errno: "EPERM", when: [{ arg: 0, oneOf: [PRIO_USER] }] },
];

/** Memory that belongs to no process and no folder. A cgroup counts it; the watchdog cannot, so there it is denied. */
export const unmeteredMemory: Rule = { calls: ["memfd_create", "shmget", "msgget", "semget"], errno: "ENOSYS" };
