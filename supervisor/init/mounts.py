"""Makes rows of the table of mounts (supervisor/mounts.ts) in init's own mount namespace."""

import os
import stat

from . import libc
from .channel import Fields, rows
from .workspace import FOLDER, make_folders, remove

_NOSUID, _NODEV, _NOEXEC, _REMOUNT, _BIND, _RECURSIVE = 0x2, 0x4, 0x8, 0x20, 0x1000, 0x4000


def make(order: Fields) -> int | None:
    """Return a descriptor of an overlay's upper layer, if there is one."""
    table = rows(order, "mount", 3)
    # Opened first, since a row may cover the source of a later one.
    sources = {source: os.open(source, os.O_PATH) for kind, source, _ in table if kind in ("bind", "overlay")}
    upper = None
    for kind, source, target in table:
        if kind == "proc":
            libc.mount("proc", target, "proc", _NOSUID | _NODEV | _NOEXEC)
        elif kind == "devices":
            libc.mount("devpts", f"{target}/pts", "devpts", _NOSUID | _NOEXEC, "newinstance,ptmxmode=0666,mode=620")
        elif kind == "tmpfs":
            libc.mount("tmpfs", target, "tmpfs", _NOSUID | _NODEV, f"size={source},mode=755")
        elif kind == "resize":
            libc.mount("", target, "", _REMOUNT | _NOSUID | _NODEV, f"size={source}")
        elif kind == "overlay":
            upper = _overlay(sources[source], target)
        elif kind == "bind":
            _bind(sources[source], target.encode())
        else:
            raise ValueError(f"init cannot mount a {kind}")
    for fd in sources.values():
        os.close(fd)
    return upper


def _bind(source: int, target: bytes) -> None:
    """A bind is as read-only as its source. Its target is reached through no link, and is not one."""
    if stat.S_ISDIR(os.fstat(source).st_mode):
        point = make_folders(target)
    elif os.path.lexists(target) and os.path.samestat(os.lstat(target), os.fstat(source)):
        # A live session was sent this input before.
        return
    else:
        path, _, name = target.rpartition(b"/")
        folder = make_folders(path)
        remove(name, folder)
        point = os.open(name, os.O_CREAT | os.O_EXCL, 0o444, dir_fd=folder)
        os.close(folder)
    libc.mount(f"/proc/self/fd/{source}", f"/proc/self/fd/{point}", "", _BIND | _RECURSIVE)
    os.close(point)


def _overlay(lower: int, target: str) -> int:
    """The changes go to the tmpfs that is at `target` already, so its size bounds them."""
    for name in ("upper", "work"):
        os.mkdir(f"{target}/{name}")
    upper = os.open(f"{target}/upper", FOLDER)
    options = f"lowerdir=/proc/self/fd/{lower},upperdir={target}/upper,workdir={target}/work,userxattr"
    libc.mount("overlay", target, "overlay", _NOSUID | _NODEV, options)
    return upper
