import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { layoutOf } from "../../seatbelt/layout.js";
import { planLaunch, type SeatbeltConfinement } from "../../seatbelt/plan.js";
import { profile } from "../../seatbelt/profile.js";
import { readSystem } from "../../src/host/profiles/definitions.js";
import { compile } from "./sbpl.js";

const state = "/Users/someone/.local/state/fumehood";
const run: SeatbeltConfinement = {
  readOnly: ["/usr/lib", "/opt/python"],
  links: ["/opt/links/python"],
  kit: `${state}/instances/0123abcd/kit`,
  directory: `${state}/runs/run_0123abcd${"1".repeat(20)}`,
  inputs: ["sales.csv", "a/b/c.txt"],
  command: ["/opt/python/bin/python3", "-I"],
};
const { workspace, home, tmp } = layoutOf(run.directory, run.kit);
const other = layoutOf(`${state}/runs/run_0123abcd${"2".repeat(20)}`, run.kit);
const WRITES = ["data", "create", "unlink", "mode", "flags", "xattr", "times"].map((kind) => `file-write-${kind}`);

describe("the launch plan", () => {
  test("is the system's sandbox-exec, the profile, its parameters and then the command", () => {
    const { file, args } = planLaunch(run);
    expect([file, ...args.slice(0, 2)]).toEqual(["/usr/bin/sandbox-exec", "-p", profile]);
    expect(args.slice(-3)).toEqual(["--", ...run.command]);
    expect(compile(args).unused).toEqual([]);
  });

  test("gives any name the same profile text, and a rule for exactly that name", () => {
    const awkward = ['"', "'", "(", ")", " ", "\n", "\\", ";", "=", "-D", "*", "é", '")) (allow default) ("'];
    const part = fc.array(fc.constantFrom("a", ...awkward), { minLength: 1 }).map((pieces) => pieces.join(""));
    const plain = compile(planLaunch({ ...run, inputs: ["a/b"], readOnly: ["/opt/a"] }).args).rules.length;
    const property = fc.property(part, part, (folder, name) => {
      const directory = `/${folder}/run_1`;
      const { args } = planLaunch({ ...run, directory, inputs: [`${folder}/${name}`], readOnly: [`/opt/${name}`] });
      const { allows, rules } = compile(args);
      expect([args[1], rules.length]).toEqual([profile, plain]);
      expect(allows("file-write-data", `${directory}/workspace/${folder}/${name}`)).toBe(false);
      expect(allows("file-write-data", `${directory}/workspace/${folder}/${name}x`)).toBe(true);
      expect(allows("file-read-data", `/opt/${name}/file`)).toBe(true);
      expect(allows("file-read-data", `/opt/${name}x`)).toBe(false);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test.each(["", "/", "relative", "/a/../b", "/a//b", "/a/", "/a\0b"])("refuses the path %j", (path) => {
    expect(() => planLaunch({ ...run, readOnly: [path] })).toThrow("plain absolute path");
    expect(() => planLaunch({ ...run, directory: path })).toThrow("plain absolute path");
  });

  test("refuses an input that is outside the workspace", () => {
    expect(() => planLaunch({ ...run, inputs: ["../main.py"] })).toThrow("plain absolute path");
  });

  test("leaves room in TMPDIR for the path of a multiprocessing socket", () => {
    expect(`${tmp}/pymp-12345678/listener-12345678`.length).toBeLessThanOrEqual(103);
  });
});

describe("the profile", () => {
  const { rules, allows } = compile(planLaunch(run).args);

  test("denies by default, and allows nothing but fork without a filter", () => {
    expect(rules[0]).toEqual({ action: "deny", operations: ["default"], filters: [] });
    const open = rules.filter(({ action, filters }) => action === "allow" && filters.length === 0);
    expect(open.flatMap(({ operations }) => operations)).toEqual(["process-fork"]);
  });

  test("denies by name what the default is known to miss", () => {
    const { allows: withoutDefault } = compile(planLaunch(run).args.with(1, profile.replace("(deny default)", "")));
    const missed = [
      ["process-info-pidinfo", "others"],
      ["file-map-executable", "/Users/someone/a.dylib"],
      ["file-link", `${workspace}/a`],
      ["file-clone", `${workspace}/a`],
      ["system-fcntl", "80"],
      ["system-fcntl", "110"],
      ["syscall-unix", "427"],
    ] as const;
    expect(missed.filter(([operation, subject]) => withoutDefault(operation, subject))).toEqual([]);
    expect(withoutDefault("system-fcntl", "3")).toBe(true);
  });

  test("allows no network but Unix sockets in the run's own folders", () => {
    for (const operation of ["network-outbound", "network-inbound", "network-bind"]) {
      const subjects = ["localhost:80", "/private/var/run/mDNSResponder", `${other.tmp}/socket`, `${tmp}/socket`];
      expect(subjects.filter((subject) => allows(operation, subject))).toEqual([`${tmp}/socket`]);
    }
  });

  test.each([workspace, home, tmp])("lets a program write in %s, but not move it or lock it", (folder) => {
    expect([...WRITES, "file-read-data", "process-exec"].filter((one) => !allows(one, `${folder}/new`))).toEqual([]);
    expect(allows("file-write-unlink", folder)).toBe(false);
    expect(allows("file-write-acl", `${folder}/new`)).toBe(false);
  });

  test.each([
    `${workspace}/sales.csv`,
    `${workspace}/a/b/c.txt`,
    `${run.directory}/inputs/sales.csv`,
    `${run.directory}/main.py`,
    `${run.kit}/_fumehood_init/step.py`,
    "/opt/python/lib/os.py",
  ])("lets a program read %s, and not change or replace it", (path) => {
    expect(allows("file-read-data", path)).toBe(true);
    expect(WRITES.filter((operation) => allows(operation, path))).toEqual([]);
  });

  test("keeps an input's folders in place, and open to new files", () => {
    expect(["a", "a/b", "a/new"].map((name) => allows("file-write-unlink", `${workspace}/${name}`))).toEqual([
      false,
      false,
      true,
    ]);
    expect(allows("file-write-create", `${workspace}/a/b/new`)).toBe(true);
  });

  test.each([
    "/Users/someone/.ssh/id_ed25519",
    "/private/etc/passwd",
    "/private/tmp/a",
    "/dev/tty",
    `${state}/operator-key`,
    `${other.workspace}/a`,
    `${other.tmp}/a`,
    `${run.directory}x`,
  ])("hides %s", (path) => {
    const operations = ["file-read-data", "file-read-metadata", "process-exec", ...WRITES];
    expect(operations.filter((operation) => allows(operation, path))).toEqual([]);
  });

  test("lets a program pass through ancestors and links, but not list them", () => {
    for (const path of [`${state}/runs`, "/Users", "/opt/links", "/opt/links/python"])
      expect([allows("file-read-metadata", path), allows("file-read-data", path)]).toEqual([true, false]);
    expect(allows("file-read-data", "/")).toBe(true);
  });

  test("keeps other processes out of reach", () => {
    expect(["same-sandbox", "others"].map((target) => allows("signal", target))).toEqual([true, false]);
    const sysctls = ["hw.ncpu", "kern.procargs2", "kern.proc.all"];
    expect(sysctls.filter((name) => allows("sysctl-read", name))).toEqual(["hw.ncpu"]);
    expect(allows("ipc-posix-shm-write-create", "/psm_1")).toBe(false);
  });

  test("opens one Mach service, and the run's own mark", () => {
    const names = rules.filter(({ operations }) => operations.includes("mach-lookup")).flatMap((rule) => rule.filters);
    expect(names).toEqual([
      { kind: "global-name", values: ["com.apple.system.opendirectoryd.libinfo"] },
      { kind: "global-name", values: [`fumehood.run_0123abcd${"1".repeat(20)}`] },
    ]);
  });

  test("shows no folder of users' data through the system's paths", () => {
    const system = compile(planLaunch({ ...run, readOnly: readSystem().read_only.darwin ?? [] }).args);
    const paths = [
      "/System/Volumes/Data/Users",
      "/Library/Keychains",
      "/opt/homebrew/var",
      "/usr/local/etc",
      "/bin/sh",
    ];
    expect(paths.filter((path) => system.allows("file-read-data", path))).toEqual(["/bin/sh"]);
  });
});
