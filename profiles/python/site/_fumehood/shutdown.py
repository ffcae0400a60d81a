"""Ends a warm program with what the interpreter's own shutdown would show, but without its cost."""

from __future__ import annotations

import atexit
import ctypes
import gc
import io
import os
import sys

from . import finalizers
from .runner import exit_normally

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_fflush = ctypes.PyDLL(None).fflush


def exit_quickly(ending: BaseException | None, is_large: bool) -> NoReturn:
    """Skip taking the interpreter apart, which would copy the template's every page, unless that could be noticed."""
    code = _code_of(ending)
    if code is not None and not isinstance(ending, KeyboardInterrupt) and len(sys._current_frames()) == 1:
        # The interpreter's own first two steps. Neither is repeated if it has to take the rest.
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()
        if not finalizers.could_be_noticed() and _flush():
            os._exit(code)
    # Collecting a large template's objects would copy them all, against the program's limits.
    atexit.register(_flush_last if is_large else gc.unfreeze)
    exit_normally(ending)


def _code_of(ending: BaseException | None) -> int | None:
    if not isinstance(ending, SystemExit):
        return 0 if ending is None else 1
    if ending.code is None:
        return 0
    return ending.code if type(ending.code) is int and 0 <= ending.code <= 255 else None


def _flush() -> bool:
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except Exception:
        # The interpreter reports a failed flush itself.
        return False
    _fflush(None)
    return True


class _LastFlush:
    """Flushes the files that frozen objects have kept from being closed. See `finalizers.unfreeze_if_noticed`."""

    # This module's own names may be gone when `__del__` runs.
    _objects = staticmethod(gc.get_objects)
    _files = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)

    def __del__(self) -> None:
        for item in self._objects():
            try:
                if issubclass(type(item), self._files):
                    item.flush()
            except Exception:
                # It is closed, or the disk is full.
                pass


def _flush_last() -> None:
    """The interpreter clears `sys` after all modules but `builtins`. A stopped daemon thread may hold a file's lock."""
    if len(sys._current_frames()) == 1:
        vars(sys)["_fumehood_last_flush"] = _LastFlush()
