"""Ends a warm program with what the interpreter's own shutdown would show, but without its cost."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import sys
from _weakref import ref
from types import GeneratorType

from .notes import NOTES
from .runner import exit_normally

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Their weak references' callbacks only tidy tables in memory. "" stands for callbacks written in C.
_LIBRARIES = {"", "weakref", "_weakrefset", "_frozen_importlib", "importlib", "matplotlib", "pandas"}
_fflush = ctypes.PyDLL(None).fflush


def exit_quickly(ending: BaseException | None) -> NoReturn:
    """Skip taking the interpreter apart, which would copy the template's every page, unless that could be noticed."""
    code = _code_of(ending)
    if code is None or isinstance(ending, KeyboardInterrupt):
        exit_normally(ending)
    if len(sys._current_frames()) > 1:
        exit_normally(ending)
    # The interpreter's own first two steps. Neither is repeated if it has to take the rest.
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    try:
        if not could_be_noticed():
            _flush()
            os._exit(code)
    except Exception:
        # A class of the program's may answer a question by raising. The interpreter reports a failed flush itself.
        pass
    exit_normally(ending)


def _code_of(ending: BaseException | None) -> int | None:
    if not isinstance(ending, SystemExit):
        return 0 if ending is None else 1
    if ending.code is None:
        return 0
    return ending.code if type(ending.code) is int and 0 <= ending.code <= 255 else None


def could_be_noticed() -> bool:
    """Whether taking the interpreter apart might do something."""
    return _has_finalizers() or _has_files_open_for_writing()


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
    return type(item) is not GeneratorType or item.gi_frame is not None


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


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    _fflush(None)
