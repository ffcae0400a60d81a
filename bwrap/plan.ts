import { type Mount, sandboxUser } from "../supervisor/mounts.js";

export interface BwrapHost {
  bwrap: string;
  /** Options that older releases lack. The disk watch and seccomp stand in for them. */
  has: { size: boolean; disableUserns: boolean };
  /** Top-level links such as /bin -> usr/bin. */
  links: Record<string, string>;
  /** Set when the service is root. */
  dropTo: { uid: number; setpriv: string } | null;
}

export interface Confinement {
  mounts: Mount[];
  command: string[];
  env: Record<string, string>;
  seccomp: Uint8Array;
  /** A template runs no caller's code, and makes a user namespace for each of its clones. */
  isTemplate: boolean;
}

export interface LaunchPlan {
  file: string;
  args: string[];
  /** What bubblewrap reads from descriptors 3, 4 and so on. */
  descriptors: Uint8Array[];
}

/** Plans one bubblewrap: a cold sandbox, or a template. */
export function planLaunch({ mounts, command, env, seccomp, isTemplate }: Confinement, host: BwrapHost): LaunchPlan {
  const options = [
    ...isolate(host, isTemplate),
    ...mounts.flatMap((mount) => optionsOf(mount, host)),
    // bubblewrap leaves both as writable tmpfs mounts of half the host's memory.
    ...["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"],
    ...Object.entries(env).flatMap(([name, value]) => ["--setenv", name, value]),
  ];
  // Options go through a descriptor, because any host user can read a command line.
  const plan = { file: host.bwrap, args: ["--args", "3", "--", ...command], descriptors: [encode(options), seccomp] };
  return host.dropTo ? dropRoot(plan, mounts, host, host.dropTo) : plan;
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

function optionsOf({ kind, source, target }: Mount, host: BwrapHost): string[] {
  if (kind === "proc") return ["--proc", target];
  if (kind === "devices") return ["--dev", target];
  if (kind === "tmpfs") return [...(host.has.size ? ["--size", source] : []), "--tmpfs", target];
  if (kind === "link") return ["--symlink", source, target];
  if (kind !== "bind") throw new Error(`bubblewrap is not asked to mount a ${kind}`);
  const link = host.links[source];
  return link === undefined ? ["--ro-bind", source, target] : ["--symlink", link, target];
}

/**
 * Host root is exempt from the process limit, so sandboxes run as another user, who cannot enter root's home. An outer
 * bubblewrap shows that user the allowed paths alone, under ancestors that anyone may pass.
 */
function dropRoot(
  inner: LaunchPlan,
  mounts: Mount[],
  host: BwrapHost,
  { uid, setpriv }: NonNullable<BwrapHost["dropTo"]>,
): LaunchPlan {
  const needed = new Set([
    ...mounts.flatMap(({ kind, source }) => (kind === "bind" ? source : [])),
    host.bwrap,
    setpriv,
  ]);
  const paths = [...needed].filter((path) => !ancestorsOf([path]).some((folder) => needed.has(folder)));
  const options = [
    ...["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--die-with-parent"],
    ...["--bind", "/proc", "/proc", "--dev-bind", "/dev", "/dev", "--dir", "/tmp"],
    ...ancestorsOf(paths).flatMap((folder) => ["--dir", folder]),
    ...paths.flatMap((path) => optionsOf({ kind: "bind", source: path, target: path }, host)),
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
