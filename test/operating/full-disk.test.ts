import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";

test.runIf(process.platform === "linux")(
  "on a full disk the service is not ready, can be started, and runs again when a session is deleted",
  async () => {
    const dir = tempDir();
    const own = process.getuid() === 0 ? ["--cap-add", "ALL"] : [];
    const smallDisk = [...own, "--dev-bind", "/", "/", "--size", String(2 ** 24), "--perms", "0755", "--tmpfs", dir];
    const fixture = join(import.meta.dirname, "fixtures", "full-disk.mjs");
    const { stdout } = await execa("bwrap", [...smallDisk, process.execPath, fixture, dir], { lines: true });
    expect(stdout).toEqual(["ENOSPC", "503 true", "ENOSPC", "503 true", "true", "200 false", "42"]);
  },
);
