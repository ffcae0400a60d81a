"""A macOS run's writable folders. They are on the host's disk, and do not vanish with the sandbox."""

from __future__ import annotations

import os
import stat
import sys

# macOS takes no longer path, so the service could neither collect nor remove what lies deeper.
_PATH_BYTES = 1023


def tidy(writable: list[str], directory: str) -> None:
    """Make everything readable and removable. Every process of the step must be dead."""
    pending = [os.fsencode(folder) for folder in writable if os.path.lexists(folder)]
    if not all(stat.S_ISDIR(_unlock(folder).st_mode) for folder in pending):
        raise RuntimeError("a writable folder was replaced")
    for folder in pending:
        # Names are used from inside their folder, because a whole path may be too long.
        os.chdir(folder)
        for name in os.listdir(b"."):
            status = _unlock(name)
            path = folder + b"/" + name
            if len(path) > _PATH_BYTES:
                path = os.fsencode(f"{directory}/too-deep-{status.st_ino}")
                os.rename(name, path)
            if stat.S_ISDIR(status.st_mode):
                pending.append(path)
    os.chdir("/")


def remove(*folders: str) -> None:
    import subprocess

    # Not shutil.rmtree, whose recursion a deep tree would exhaust.
    subprocess.run(["/bin/rm", "-rf", "--", *folders], check=False)


def _unlock(path: bytes) -> os.stat_result:
    status = os.lstat(path)
    if sys.platform == "darwin" and status.st_flags & (stat.UF_IMMUTABLE | stat.UF_APPEND):
        os.lchflags(path, 0)
    if stat.S_ISDIR(status.st_mode) and status.st_mode & 0o700 != 0o700:
        os.chmod(path, 0o700)
    return status
