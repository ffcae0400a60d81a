import type { Confinement, LaunchPlan } from "../supervisor/launch-plan.js";
import { etcFiles, layout, sandboxUser, writableFolders } from "./layout.js";

export interface BwrapHost {
  bwrap: string;
  /** Options that older releases lack. The disk watch and seccomp stand in for them. */
  has: { size: boolean; disableUserns: boolean };
  /** Top-level links such as /bin -> usr/bin. */
  links: Record<string, string>;
  /** Set when the service is root. */
  dropTo: { uid: number; setpriv: string } | null;
}

export interface Filtering {
  seccomp: Uint8Array;
  /** A template runs no caller's code, and makes a user namespace for each of its forks. */
  isTemplate: boolean;
}

/** Plans one bubblewrap: a run's sandbox, or a template's. */
export function planLaunch(confinement: Confinement, host: BwrapHost, { seccomp, isTemplate }: Filtering): LaunchPlan {
  const options = [
    ...isolate(host, isTemplate),
    ...mount(confinement, host),
    ...Object.entries(confinement.env).flatMap(([name, value]) => ["--setenv", name, value]),
  ];
  // Options go through a descriptor, because any host user can read a command line.
  const plan = {
    file: host.bwrap,
    args: ["--args", "3", "--", ...confinement.command],
    descriptors: [encode(options), seccomp],
  };
  return host.dropTo ? dropRoot(plan, confinement, host, host.dropTo) : plan;
}

function isolate(host: BwrapHost, isTemplate: boolean): string[] {
  return [
    ...["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup"],
    ...["--uid", `${sandboxUser}`, "--gid", `${sandboxUser}`, "--hostname", "sandbox"],
    ...["--cap-drop", "ALL", "--clearenv", "--new-session", "--die-with-parent", "--as-pid-1"],
    ...["--seccomp", "4"],
    ...(!isTemplate && host.has.disableUserns ? ["--disable-userns"] : []),
  ];
}

function mount({ readOnly, kit, directory, inputs, diskBytes }: Confinement, host: BwrapHost): string[] {
  const size = host.has.size ? ["--size", `${diskBytes}`] : [];
  return [
    ...["--proc", "/proc", "--dev", "/dev"],
    // Writable folders come first, so that they do not hide an interpreter installed under /tmp or /home.
    ...writableFolders.flatMap((folder) => [...size, "--tmpfs", folder]),
    ...showHostPaths(readOnly, host),
    ...Object.keys(etcFiles).flatMap((name) => ["--symlink", `${layout.kit}/etc/${name}`, `/etc/${name}`]),
    ...["--symlink", "/proc/self/mounts", "/etc/mtab", "--symlink", layout.tmp, "/var/tmp"],
    ...["--ro-bind", kit, layout.kit, "--ro-bind", directory, layout.program],
    // A mount, not a link: to find, tar and stat an input is a regular file, and it cannot be replaced.
    ...inputs.flatMap((name) => ["--ro-bind", `${directory}/inputs/${name}`, `${layout.workspace}/${name}`]),
    // bubblewrap leaves both as writable tmpfs mounts of half the host's memory.
    ...["--remount-ro", "/dev", "--remount-ro", "/"],
    ...["--chdir", "/"],
  ];
}

function showHostPaths(paths: string[], host: BwrapHost): string[] {
  return paths.flatMap((path) => {
    const target = host.links[path];
    return target === undefined ? ["--ro-bind", path, path] : ["--symlink", target, path];
  });
}

/**
 * Host root is exempt from the process limit, so sandboxes run as another user, who cannot enter root's home. An outer
 * bubblewrap shows that user the allowed paths alone, under ancestors that anyone may pass.
 */
function dropRoot(
  inner: LaunchPlan,
  { readOnly, kit, directory }: Confinement,
  host: BwrapHost,
  { uid, setpriv }: NonNullable<BwrapHost["dropTo"]>,
): LaunchPlan {
  const launchers = [host.bwrap, setpriv].filter((file) => !readOnly.some((path) => file.startsWith(`${path}/`)));
  const paths = [...readOnly, ...launchers, kit, directory];
  const options = [
    ...["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--die-with-parent"],
    ...["--bind", "/proc", "/proc", "--dev-bind", "/dev", "/dev", "--dir", "/tmp"],
    ...ancestorsOf(paths).flatMap((folder) => ["--dir", folder]),
    ...showHostPaths(paths, host),
  ];
  const become = [setpriv, `--reuid=${uid}`, `--regid=${uid}`, "--clear-groups", "--inh-caps=-all"];
  return {
    file: host.bwrap,
    args: ["--args", `${3 + inner.descriptors.length}`, "--", ...become, inner.file, ...inner.args],
    descriptors: [...inner.descriptors, encode(options)],
  };
}

function ancestorsOf(paths: string[]): string[] {
  const folders = paths.flatMap((path) =>
    path
      .split("/")
      .slice(1, -1)
      .map((_, index, parts) => `/${parts.slice(0, index + 1).join("/")}`),
  );
  return [...new Set(folders)];
}

function encode(options: string[]): Uint8Array {
  if (options.some((option) => option.includes("\0"))) throw new Error("A sandbox option holds a NUL character.");
  return Buffer.from(options.map((option) => `${option}\0`).join(""));
}
