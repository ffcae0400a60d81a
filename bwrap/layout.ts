import type { Layout } from "../supervisor/launch-plan.js";

export const layout: Layout = {
  workspace: "/workspace",
  program: "/program",
  kit: "/fumehood",
  home: "/home/sandbox",
  tmp: "/tmp",
};

/** The only places that a program can write. Each is a tmpfs of its own, `disk_mb` large. */
export const writableFolders: readonly string[] = [layout.workspace, layout.tmp, layout.home, "/dev/shm"];

export const sandboxUser = 1000;

/** Stand-ins for host files that would tell too much. They live in the kit's `etc` folder. */
export const etcFiles: Readonly<Record<string, string>> = {
  passwd: `sandbox:x:${sandboxUser}:${sandboxUser}:sandbox:${layout.home}:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n`,
  group: `sandbox:x:${sandboxUser}:\nnogroup:x:65534:\n`,
  hosts: "127.0.0.1 localhost sandbox\n::1 localhost\n",
  hostname: "sandbox\n",
  "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
};
