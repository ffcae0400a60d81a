import { execFile } from "node:child_process";
import { chmod } from "node:fs/promises";
import { promisify } from "node:util";
import { layout, type Mount } from "../supervisor/mounts.js";

export interface Place {
  kit: string;
  /** The service's PATH. */
  path: string;
  warn(message: string): void;
}

const SOURCE = `#include <sys/syscall.h>
#define AT_NO_AUTOMOUNT 0x800
long syscall(long, ...);
int statx(int folder, const char *path, int flags, unsigned mask, void *result) {
  return syscall(SYS_statx, folder, path, flags & ~AT_NO_AUTOMOUNT, mask, result);
}`;

/**
 * gVisor of 2022 refuses a flag that `ls` and `stat` give to statx. Builds a library that leaves it out, and gives the
 * mount with which a sandbox's programs load that. Without a C compiler there is none, and `fumehood doctor` says so.
 */
export async function mendStatx({ kit, path, warn }: Place): Promise<Mount[]> {
  const output = `${kit}/statx.so`;
  const compiling = promisify(execFile)("cc", ["-shared", "-fPIC", "-x", "c", "-", "-o", output], {
    env: { PATH: path },
    timeout: 60_000,
  });
  compiling.child.stdin?.on("error", () => {}).end(SOURCE);
  return compiling
    .then(() => chmod(output, 0o644))
    .then(
      (): Mount[] => [{ kind: "text", source: `${layout.kit}/statx.so\n`, target: "/etc/ld.so.preload" }],
      () => {
        warn(
          "ls and stat fail under this release of runsc. Install a later one; or install cc, and restart the service.",
        );
        return [];
      },
    );
}
