import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { diagnose } from "../../../src/host/doctor/diagnose.js";
import { coveredProc, type HostFacts } from "../../../src/host/doctor/facts.js";
import { healthy } from "./support.js";

const fixes = (facts: Partial<HostFacts>) => diagnose({ ...healthy, ...facts }).map(({ fix }) => fix);

const docker: Partial<HostFacts> = {
  container: "docker",
  underSeccomp: true,
  apparmorProfile: "docker-default",
  coveredProc: ["/proc/kcore"],
  namespaceError: "bwrap: No permissions to create new namespace, likely because the kernel does not allow it.",
};

test("a healthy host has nothing to mend", () => {
  expect(fixes({})).toEqual([]);
});

test("a host without bubblewrap gets its package manager's command", () => {
  expect(fixes({ missing: ["bubblewrap"] })).toEqual([expect.stringMatching(/sudo apt-get install .* bubblewrap$/)]);
});

test.each([
  { namespaceError: "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" },
  { namespaceError: "bwrap: setting up uid map: Permission denied" },
  { root: true },
])("Ubuntu's refusal is answered with the profile that ships: %o", (facts) => {
  const [fix, ...others] = fixes({ apparmorRestrictsUserns: true, ...facts });
  expect(others).toEqual([]);
  expect(fix).toContain("apparmor_parser -r /etc/apparmor.d/fumehood-bwrap");
  expect(existsSync(`${/'(.*)'/.exec(`${fix}`)?.[1]}`)).toBe(true);
});

test("AppArmor is not blamed once bubblewrap may make namespaces", () => {
  expect(fixes({ apparmorRestrictsUserns: true })).toEqual([]);
});

test("Docker's defaults get every missing option at once", () => {
  expect(fixes(docker)).toEqual([
    "--security-opt seccomp=deploy/container/seccomp.json",
    "--security-opt apparmor=fumehood-container",
    "--security-opt systempaths=unconfined",
  ]);
});

test.each(["Failed to make / slave", "Creating new namespace failed"])(
  "seccomp is not blamed for AppArmor's %s",
  (what) => {
    const rest = { ...docker, namespaceError: `bwrap: ${what}: Permission denied`, coveredProc: [] };
    expect(fixes(rest)).toEqual(["--security-opt apparmor=fumehood-container"]);
  },
);

test("podman's default filter is recognised, though it allows namespaces", () => {
  const namespaceError = "bwrap: Can't set hostname to trial: Operation not permitted";
  expect(fixes({ container: "podman", underSeccomp: true, namespaceError })).toEqual([
    expect.stringContaining("seccomp="),
  ]);
});

test("podman and Kubernetes are answered in their own terms", () => {
  const covered = { coveredProc: ["/proc/kcore"] };
  expect(fixes({ container: "podman", ...covered })).toEqual(["--security-opt 'unmask=/proc/*'"]);
  expect(fixes({ container: "kubernetes", ...covered })).toEqual([expect.stringContaining("procMount: Unmasked")]);
});

test("root in a container is told to be another user, and never to add a capability", () => {
  expect(fixes({ container: "docker", root: true })).toEqual(["--user 10001:10001"]);
  expect(fixes({ container: "docker", root: true, hasSysAdmin: true })).toEqual([]);
});

test("binfmt_misc does not count as covering /proc", () => {
  const mountinfo = ["/proc", "/proc/sys/fs/binfmt_misc", "/proc/kcore"].map(
    (point) => `1 2 0:3 / ${point} rw - x x rw`,
  );
  expect(coveredProc(mountinfo.join("\n"))).toEqual(["/proc/kcore"]);
});
