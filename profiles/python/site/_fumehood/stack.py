"""Gives a running interpreter the stack that a new one would have had."""

import ctypes
import sys

_libc = ctypes.PyDLL(None)
_attributes = ctypes.create_string_buffer(128)
_libc.pthread_attr_init(_attributes)
_set_size, _set_default = _libc.pthread_attr_setstacksize, _libc.pthread_setattr_default_np
_set_size.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


def _measure_room() -> int:
    """How far the main thread's stack can grow. Since 3.14 the interpreter keeps to the size that it started with."""
    if sys.version_info >= (3, 14):
        return 0
    with open("/proc/self/maps") as maps:
        rows = maps.read().splitlines()
    at = next(index for index, row in enumerate(rows) if row.endswith("[stack]"))
    below, top = (int(row.split()[0].split("-")[1], 16) for row in rows[at - 1 : at + 1])
    return top - below - 2**21


_ROOM = _measure_room()


def adopt(size: int) -> bool:
    """Init has set the limit. New threads get that size too, as in a new process. False if it cannot be had."""
    _set_size(_attributes, size)
    return size <= _ROOM and _set_default(_attributes) == 0
