import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";

test.runIf(process.platform === "linux")(
  "on a full disk a write says so, and a session can be read, aborted and ended",
  async () => {
    const dir = tempDir();
    const smallDisk = ["--dev-bind", "/", "/", "--size", String(2 ** 22), "--tmpfs", dir];
    const fixture = join(import.meta.dirname, "fixtures", "full-disk.mjs");
    const { stdout } = await execa("bwrap", [...smallDisk, process.execPath, fixture, dir], { lines: true });
    const full = expect.stringContaining("disk is full");
    expect(stdout).toEqual([full, "ENOSPC", full, "aborted 2 100", "room"]);
  },
);
