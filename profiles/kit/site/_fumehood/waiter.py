"""The parent of a macOS run: starts it, lists its processes, kills what it left, and reports its wait status.

It stays outside the sandbox, where the program cannot signal it. It reads a launch and a job from stdin, then one-byte
orders, and answers in lines on stdout (supervisor/macos/waiter.ts). End of file means that the supervisor has let go
or is dead.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time

from . import channel, folders, spawn, tree
from .channel import Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .darwin import Darwin

_GO, _LIST = b"g", b"l"
# The supervisor's deadline comes first. This one fires if the supervisor and the service are both frozen.
_BACKSTOP_SECONDS = 0.5


def main(mode: str, system: Darwin) -> None:
    launch = channel.parse(channel.receive(0))
    message = channel.receive(0)
    waiter = _Waiter(system, launch, channel.parse(message))
    # Nothing but an order ends a waiter early, since its run would be left unwatched.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        try:
            # A sweep ends the run of a waiter that died.
            ending = waiter.run(message) if mode == "run" else "killed"
        finally:
            waiter.end()
    except Exception as error:
        # An OSError's own text would hold file names, which a program may have chosen.
        ending = f"failed {getattr(error, 'strerror', None) or error}"
    _say(ending)
    if waiter.abandoned:
        folders.remove(*launch["writable"], *launch["directory"])


class _Waiter:
    def __init__(self, system: Darwin, launch: Fields, job: Fields) -> None:
        self._system, self._launch, self._job = system, launch, job
        self._mark = launch["mark"][0]
        self._group: int | None = None
        self._reaped = False
        self.abandoned = False

    def run(self, message: bytes) -> str:
        folders.prepare(self._launch, self._job)
        pid, gate, ready = spawn.start(self._launch["argv"], self._job, self._system.count_for_rlimit())
        self._group = pid
        if 0 in select.select([0, ready], [], [])[0]:
            self._take_order()
            return "killed"
        if not os.read(ready, 1):
            raise RuntimeError("sandbox-exec did not start the sandbox")
        # This shows both that the profile is in force and that the run's processes can be found.
        if tree.list_members(self._system, self._mark) != [pid]:
            raise RuntimeError("the kernel does not confirm that the sandbox is confined")
        _say(f"ready {pid}")
        if self._take_order() != _GO:
            return "killed"
        deadline = time.monotonic() + int(self._job["timeout_ms"][0]) / 1000 + _BACKSTOP_SECONDS
        with contextlib.suppress(BrokenPipeError):
            channel.send(gate, message)
        return self._wait_for(pid, deadline)

    def end(self) -> None:
        if self._group is not None:
            tree.kill_group(self._group)
            if not self._reaped:
                # It may not have made its group yet.
                os.kill(self._group, signal.SIGKILL)
                os.waitpid(self._group, 0)
        tree.kill_all(self._system, self._mark)
        folders.tidy(self._launch, self._job)

    def _wait_for(self, pid: int, deadline: float) -> str:
        woken, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        while (left := deadline - time.monotonic()) > 0:
            ended, status, usage = os.wait4(pid, os.WNOHANG)
            if ended:
                self._reaped = True
                cpu_ms = round((usage.ru_utime + usage.ru_stime) * 1000)
                return f"exit {status} {cpu_ms} {usage.ru_maxrss * self._system.maxrss_bytes}"
            readable = select.select([0, woken], [], [], left)[0]
            if woken in readable:
                os.read(woken, 4096)
            if 0 in readable:
                if self._take_order() != _LIST:
                    break
                self._list()
        return "killed"

    def _list(self) -> None:
        rows = ((pid, *self._system.inspect(pid)) for pid in tree.list_members(self._system, self._mark))
        _say(" ".join(["members", *(":".join(map(str, row)) for row in rows)]))

    def _take_order(self) -> bytes:
        try:
            order = os.read(0, 1)
        except ConnectionResetError:
            order = b""
        self.abandoned = not order
        return order


def _say(line: str) -> None:
    with contextlib.suppress(ConnectionError):
        channel.send(1, f"{line}\n".encode(errors="replace"))
