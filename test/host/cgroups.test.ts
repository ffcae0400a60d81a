import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { requireDelegated } from "../../src/host/cgroups.js";
import { tempDir } from "../support/temp.js";

test("a cgroup of a systemd unit is used only if that unit has Delegate=yes", () => {
  const systemctl = join(tempDir(), "systemctl");
  const script = 'case "$*" in show*" given.service" | --user*" own.scope") echo yes;; *) echo no;; esac';
  writeFileSync(systemctl, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const check = (path) => () => requireDelegated(`/sys/fs/cgroup/${path}`, systemctl);
  expect(check("system.slice/given.service/leaf")).not.toThrow();
  expect(check("user.slice/user@1000.service/app.slice/own.scope")).not.toThrow();
  expect(check("system.slice/plain.service")).toThrow("plain.service has Delegate=yes");
  expect(check("user.slice/session-3.scope")).toThrow("session-3.scope");
});
