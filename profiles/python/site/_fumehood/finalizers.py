"""Tells whether a program has left anything that would act when the interpreter is taken apart."""

from __future__ import annotations

import gc
import os
from _weakref import ref

from .notes import NOTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Their weak references' callbacks only tidy tables in memory. "" stands for callbacks written in C.
_LIBRARIES = {"", "weakref", "_weakrefset", "_frozen_importlib", "importlib", "matplotlib", "pandas"}
_Generator: Any = type(_ for _ in ())


def could_be_noticed() -> bool:
    """Whether taking the interpreter apart might do something."""
    try:
        return _has_finalizers() or _has_files_open_for_writing()
    except Exception:
        # A class of the program's may answer a question by raising, and macOS has no /proc.
        return True


def unfreeze_if_noticed() -> None:
    """Frozen objects are never collected, so a function that a program puts on one would keep its globals alive."""
    if could_be_noticed():
        gc.unfreeze()


def _has_finalizers() -> bool:
    """Frozen objects are not listed, so this looks at what the program made."""
    objects = gc.get_objects()
    suspects = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__") or issubclass(kind, ref)}
    return any(_would_act(item) for item in objects if type(item) in suspects)


def _would_act(item: object) -> bool:
    if isinstance(item, ref):
        module = getattr(item.__callback__, "__module__", None) or ""
        return item.__callback__ is not None and module.partition(".")[0] not in _LIBRARIES
    if type(item).__module__ == "_io":
        return _holds_unwritten_bytes(item)
    return type(item) is not _Generator or getattr(item, "gi_frame", None) is not None


def _holds_unwritten_bytes(stream: Any) -> bool:
    try:
        return type(stream).__name__ not in ("BytesIO", "StringIO") and not stream.closed and stream.writable()
    except ValueError:
        # Detached from its file.
        return False


def _has_files_open_for_writing() -> bool:
    """An extension's object may flush one when it is freed, and the collector does not list such objects."""
    fds = [int(name) for name in os.listdir("/proc/self/fd")]
    return any(fd > 2 and fd != NOTES and _is_writable(fd) for fd in fds)


def _is_writable(fd: int) -> bool:
    try:
        return bool(os.lstat(f"/proc/self/fd/{fd}").st_mode & 0o200)
    except OSError:
        # The listing's own descriptor.
        return False
