"""Lets a program rename a session's folders.

An unprivileged overlay refuses to rename a folder of its lower layer. So the kernel holds each rename until init has
looked at it, and init first remakes such a folder in the upper layer. This is no defence: the rename always goes on,
and whatever a program does meanwhile can spoil only its own workspace.
"""

from __future__ import annotations

import os
import stat

from . import libc
from .channel import Fields
from .workspace import FOLDER, Workspace

_RENAME = {"x86_64": 82}.get(os.uname().machine)
_PATH_MAX = 4096


def listen(settings: Fields) -> int:
    instructions = bytes.fromhex(settings["rename_filter"][0])
    return libc.load_filter_with_listener(libc.Filter(len(instructions) // 8, instructions))


def answer(listener: int, workspace: Workspace) -> None:
    held = libc.receive_held_call(listener)
    if held is None:
        return
    try:
        _prepare(_source_of(held), workspace)
    except (OSError, OverflowError, RecursionError):
        # The rename itself then says what is wrong.
        pass
    libc.continue_held_call(listener, held)


def _source_of(call: libc.HeldCall) -> bytes:
    """The path that is to be renamed, as init can reach it."""
    start, address = (-1, call.arguments[0]) if call.number == _RENAME else call.arguments[:2]
    memory = os.open(f"/proc/{call.pid}/mem", os.O_RDONLY)
    try:
        path = os.pread(memory, _PATH_MAX, address).partition(b"\0")[0].rstrip(b"/")
    finally:
        os.close(memory)
    if path.startswith(b"/"):
        return path
    # A negative descriptor stands for the working directory.
    return b"/proc/%d/%s/%s" % (call.pid, b"cwd" if start & 1 << 31 else b"fd/%d" % (start & 0xFFFFFFFF), path)


def _prepare(source: bytes, workspace: Workspace) -> None:
    path, _, name = source.rpartition(b"/")
    if name in (b"", b".", b"..") or not stat.S_ISDIR(os.lstat(source).st_mode):
        return
    parent = os.open(path or b"/", os.O_RDONLY | os.O_DIRECTORY)
    try:
        # From here on every name is relative to this folder, which must be on the overlay.
        if os.fstat(parent).st_dev != os.stat(workspace.root).st_dev:
            return
        place = os.readlink(b"/proc/self/fd/%d" % parent).removeprefix(workspace.root)
        if stat.S_ISDIR(os.lstat(b".%s/%s" % (place, name), dir_fd=workspace.base).st_mode):
            _remake(name, parent)
    finally:
        os.close(parent)


def _remake(name: bytes, parent: int) -> None:
    draft = b".rename-" + os.urandom(8).hex().encode()
    try:
        _link_tree(name, parent, draft, parent)
    except BaseException:
        _remove_tree(draft, parent)
        raise
    _remove_tree(name, parent)
    libc.rename_unwatched(parent, draft, name)


def _link_tree(name: bytes, parent: int, new_name: bytes, new_parent: int) -> None:
    """A hard link to a lower file copies it up, so the new tree lies wholly in the upper layer."""
    os.mkdir(new_name, dir_fd=new_parent)
    with _Folder(name, parent) as old, _Folder(new_name, new_parent) as new:
        for child in map(os.fsencode, os.listdir(old)):
            if stat.S_ISDIR(os.lstat(child, dir_fd=old).st_mode):
                _link_tree(child, old, child, new)
            else:
                os.link(child, child, src_dir_fd=old, dst_dir_fd=new, follow_symlinks=False)
        status = os.fstat(old)
        os.fchmod(new, stat.S_IMODE(status.st_mode))
        os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))


def _remove_tree(name: bytes, parent: int) -> None:
    with _Folder(name, parent) as folder:
        os.fchmod(folder, 0o700)
        for child in map(os.fsencode, os.listdir(folder)):
            if stat.S_ISDIR(os.lstat(child, dir_fd=folder).st_mode):
                _remove_tree(child, folder)
            else:
                os.unlink(child, dir_fd=folder)
    os.rmdir(name, dir_fd=parent)


class _Folder:
    def __init__(self, name: bytes, parent: int) -> None:
        self._fd = os.open(name, FOLDER, dir_fd=parent)

    def __enter__(self) -> int:
        return self._fd

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)
