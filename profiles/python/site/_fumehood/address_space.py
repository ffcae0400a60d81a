"""Keeps the address space that a template's modules hold out of the limits that a program sets for itself."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def measure() -> tuple[int, int]:
    """The bytes that count against RLIMIT_AS, and against RLIMIT_DATA."""
    with open("/proc/self/status", "rb") as status:
        sizes = dict(line.split()[:2] for line in status if line.startswith(b"Vm"))
    return 1024 * int(sizes[b"VmSize:"]), 1024 * int(sizes[b"VmData:"])


def leave_out(resource: Any, held: list[int]) -> None:
    """`held` is what the modules added to each figure of `measure`."""
    extra = dict(zip((resource.RLIMIT_AS, resource.RLIMIT_DATA), held, strict=True))
    set_limits, get_limits = resource.setrlimit, resource.getrlimit

    def setrlimit(kind: int, limits: tuple[int, int], /) -> None:
        # A `preexec_fn` sets the limits of another program, which holds none of it.
        if kind in extra and not _is_starting_a_command():
            limits = _moved(limits, extra[kind])
        set_limits(kind, limits)

    def getrlimit(kind: int, /) -> tuple[int, int]:
        limits: tuple[int, int] = get_limits(kind)
        return _moved(limits, -extra[kind]) if kind in extra else limits

    resource.setrlimit, resource.getrlimit = setrlimit, getrlimit


def _moved(limits: tuple[int, int], by: int) -> Any:
    """No limit is -1, or a number near the largest."""
    return tuple(limit + by if max(0, -by) <= limit < 1 << 62 else limit for limit in limits)


def _is_starting_a_command() -> bool:
    frame = sys._getframe().f_back
    while frame and frame.f_code.co_name != "_execute_child":
        frame = frame.f_back
    return frame is not None
