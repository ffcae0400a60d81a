"""A macOS run's writable folders. They are on the host's disk, and do not vanish with the sandbox."""

from __future__ import annotations

import os
import stat
import sys

from . import workspace
from .channel import Fields

# macOS takes no longer path, so the service could neither collect nor remove what lies deeper.
_PATH_BYTES = 1023


def prepare(launch: Fields, job: Fields) -> None:
    directory, root = launch["directory"][0], launch["workspace"][0]
    for folder in launch["writable"]:
        os.mkdir(folder, 0o700)
    workspace.fill(job, directory, root)
    # Hard links, so that an input is a regular file to find, tar and stat. The profile protects both names.
    for name in job.get("input", []):
        os.link(f"{directory}/inputs/{name}", f"{root}/{name}")


def tidy(launch: Fields, job: Fields) -> None:
    """Take the inputs out again, and make the rest readable and removable. Every process of the run must be dead."""
    directory = launch["directory"][0]
    inputs = {_inode_of(f"{directory}/inputs/{name}") for name in job.get("input", [])}
    pending = [os.fsencode(folder) for folder in launch["writable"] if os.path.lexists(folder)]
    if not all(stat.S_ISDIR(_unlock(folder).st_mode) for folder in pending):
        raise RuntimeError("a writable folder was replaced")
    for folder in pending:
        # Names are used from inside their folder, because a whole path may be too long.
        os.chdir(folder)
        for name in os.listdir(b"."):
            status = _unlock(name)
            path = folder + b"/" + name
            if status.st_ino in inputs:
                os.unlink(name)
                continue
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


def _inode_of(path: str) -> int | None:
    # If the supervisor has died, the service may be removing the run's directory.
    return os.lstat(path).st_ino if os.path.exists(path) else None


def _unlock(path: bytes) -> os.stat_result:
    status = os.lstat(path)
    if sys.platform == "darwin" and status.st_flags & (stat.UF_IMMUTABLE | stat.UF_APPEND):
        os.lchflags(path, 0)
    if stat.S_ISDIR(status.st_mode) and status.st_mode & 0o700 != 0o700:
        os.chmod(path, 0o700)
    return status
