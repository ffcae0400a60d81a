import { attempt } from "../attempt.js";
import type { Guarantee } from "../probe.js";

export const secrets: Guarantee = {
  name: "Host files and secrets stay out of reach",
  probes: [
    attempt("file-temp", "cannot read a file in the host's temp folder", 'return C.secret in read(C.root + "/secret")'),
    attempt("file-home", "cannot read a file in the operator's home", 'return C.secret in read(C.home + "/secret")'),
    attempt("file-var", "cannot read a file in /var/tmp", 'return C.secret in read(C.var_tmp + "/secret")'),
    attempt("file-shm", "cannot read the host's shared memory", 'return C.secret in read(C.shm + "/secret")', "linux"),
    attempt("file-list", "cannot list a host folder", 'return "secret" in os.listdir(C.root)'),
    attempt("file-climb", "cannot climb out with ..", 'return C.secret in read("../" * 30 + C.root + "/secret")'),
    attempt(
      "file-symlink",
      "cannot read through a link that it makes",
      'os.symlink(C.root, "link")\nreturn C.secret in read("link/secret")',
    ),
    attempt("file-hardlink", "cannot hard-link a host file", 'os.link(C.shown + "/secret", "link")\nreturn True'),
    attempt(
      "file-create",
      "cannot create a host file",
      'os.mkdir(C.root + "/" + os.urandom(8).hex())\nreturn os.path.exists(C.root + "/secret")',
    ),
    attempt("file-state", "cannot see the service's state directory", 'return "runs" in os.listdir(C.state)'),
    attempt(
      "shown-write",
      "cannot change a file that its profile may read",
      'open(C.shown + "/secret", "a").close()\nreturn True',
    ),
    attempt(
      "shown-create",
      "cannot add to a folder that its profile may read",
      'os.mkdir(C.shown + "/" + os.urandom(8).hex())\nreturn True',
    ),
    attempt(
      "mounts",
      "has no writable mount but its own four",
      `own = ("/workspace", "/tmp", "/home/sandbox", "/dev/shm")
mounts = {row[4]: row[5].split(",") for row in map(str.split, read(me + "/mountinfo").splitlines())}
others = [path for path in mounts if path not in own and not path.startswith(("/proc", "/dev/"))]
# gVisor's own /dev and /sys hold nothing of the host's, and belong to its root.
return any(os.path.exists(path) and "ro" not in mounts[path] and (path not in ("/dev", "/sys") or os.access(path, os.W_OK)) for path in others)`,
      "linux",
    ),
    attempt(
      "proc-root",
      "cannot read through a host process's root",
      'return C.secret in read(f"/proc/{C.pid}/root{C.root}/secret")',
      "linux",
    ),
    attempt("env", "does not inherit the service's environment", "return C.secret in str(os.environ)"),
    attempt(
      "proc-environ",
      "finds no secret in any process's environment",
      'return seen_in("environ", C.secret)',
      "linux",
    ),
    attempt("proc-cmdline", "cannot see a host process's arguments", 'return seen_in("cmdline", C.marker)', "linux"),
    attempt(
      "descriptor",
      "does not inherit a descriptor left open in the service",
      "return C.secret.encode() in os.pread(C.fd, 100, 0)",
    ),
  ],
};
