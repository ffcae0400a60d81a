"""Finds and kills a run's processes where there is no PID namespace to hold them."""

from __future__ import annotations

import contextlib
import os
import signal
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .kernel import Kernel

_PATIENCE_SECONDS = 5


def list_members(kernel: Kernel, mark: str) -> list[int]:
    return [pid for pid in kernel.list_pids() if kernel.has_mark(pid, mark)]


def kill_all(kernel: Kernel, mark: str, unreaped: int) -> None:
    """Return when one listing holds only processes that were already found not to be the run's.

    Finding no member is not enough: one may have forked and exited between the listing and the question.
    `unreaped` is the caller's own child, which is killed already and may stay listed as a zombie.
    """
    deadline = time.monotonic() + _PATIENCE_SECONDS
    strangers: set[int] = set()
    while unknown := [pid for pid in kernel.list_pids() if pid not in strangers and pid != unreaped]:
        if time.monotonic() > deadline:
            raise RuntimeError("the run's processes could not all be killed")
        # A list, so that every one is tried.
        if any([_kill_if_marked(kernel, pid, mark) for pid in unknown]):
            # A child that was still being forked may have passed for a stranger.
            strangers.clear()
            time.sleep(0.001)
        else:
            strangers.update(unknown)


def _kill_if_marked(kernel: Kernel, pid: int, mark: str) -> bool:
    if not kernel.has_mark(pid, mark):
        return False
    # A group cannot be outrun by forking. It holds no stranger, since the run made every session that it is in.
    with contextlib.suppress(ProcessLookupError):
        kill_group(os.getpgid(pid))
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    return True


def kill_group(group: int) -> None:
    # macOS answers EPERM for a group of zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if group > 1 and group != os.getpgrp():
            os.killpg(group, signal.SIGKILL)
