import { expect, test } from "vitest";
import { planLaunch } from "../../bwrap/plan.js";
import { inputMounts, privateMounts, sharedMounts } from "../../supervisor/mounts.js";

const mountsWith = (inputs) => [
  ...privateMounts([], 4096),
  ...sharedMounts(["/usr", "/bin", "/root/env"], "/state/kit"),
  ...inputMounts("/state/runs/one", inputs),
];
const confinement = {
  mounts: mountsWith(["--bind / /", "a\nb"]),
  command: ["python"],
  env: { SECRET: "value" },
  seccomp: new Uint8Array(8),
  holds: "sandbox",
};
const host = {
  bwrap: "/usr/bin/bwrap",
  has: { size: true, disableUserns: true },
  links: { "/bin": "usr/bin" },
  dropTo: null,
};
const optionsOf = (descriptor) => Buffer.from(descriptor).toString().split("\0");

test("keeps names and variables off the command line, each as one argument", () => {
  const { args, descriptors } = planLaunch(confinement, host);
  expect(args).toEqual(["--args", "3", "--", "python"]);
  expect(optionsOf(descriptors[0])).toEqual(
    expect.arrayContaining(["/workspace/--bind / /", "/workspace/a\nb", "value"]),
  );
  expect(optionsOf(descriptors[0])).not.toContain("--bind");
});

test("refuses a NUL, which would start another option", () => {
  expect(() => planLaunch({ ...confinement, mounts: mountsWith(["a\0--share-net"]) }, host)).toThrow("NUL");
});

test("leaves out only the options that an older bubblewrap lacks", () => {
  const [newer, older] = [host.has, { size: false, disableUserns: false }].map((has) =>
    optionsOf(planLaunch(confinement, { ...host, has }).descriptors[0]),
  );
  expect(new Set(newer.filter((option) => !older.includes(option)))).toEqual(
    new Set(["--disable-userns", "--size", "4096"]),
  );
});

test("a root service becomes another user before the sandbox starts", () => {
  const { args } = planLaunch(confinement, { ...host, dropTo: { uid: 77, setpriv: "/usr/bin/setpriv" } });
  expect(args.join(" ")).toMatch(
    /^--args 5 -- \/usr\/bin\/setpriv --reuid=77 --regid=77 --clear-groups .*bwrap --args 3 -- python$/,
  );
});
