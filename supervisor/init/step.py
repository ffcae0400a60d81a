"""One step, from inside: a process that waits for its job, and then the watch over it until its whole tree is dead."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os
import select
import time

from . import program
from .channel import IN, Channel, Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .system import System
    from .workspace import Workspace

_SAMPLE_SECONDS = 0.02
# After a short read, output is left to gather for this long. Otherwise each line of a program would wake init.
_GATHER_SECONDS, _SHORT_READ_BYTES = 0.002, 16_384
# Many programs have ended by then, and init wakes only once for them.
_FIRST_GATHER_SECONDS = 0.01
# The supervisor's deadline comes first. This one fires if the supervisor and the service are both frozen.
_BACKSTOP_SECONDS = 0.5


def listen_for_signals() -> int:
    """Return a descriptor that is readable when a child may have ended."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    _signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    # PID 1 gets only the signals that it handles. A step may send it those, so no handler trusts its signal.
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    return reader


class Step:
    def __init__(self, channel: Channel, system: System, signals: int) -> None:
        self._channel, self._system, self._signals = channel, system, signals
        self.stdin = system.new_stdin()
        self._sample = b""

    def fork(self, is_first: bool = False) -> bool:
        """Start the process that waits for the job. Return true in that process, once it is confined."""
        job, self._gate = os.pipe()
        (stdout, own_stdout), (stderr, own_stderr), (notes, own_notes) = os.pipe(), os.pipe(), os.pipe()
        problems, own_problems = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            descriptors = (self.stdin, own_stdout, own_stderr, job, own_problems, own_notes)
            program.enter(descriptors, None if is_first else self._channel, self._system)
            return True
        for fd in (job, own_stdout, own_stderr, own_notes, own_problems):
            os.close(fd)
        problem = os.read(problems, 500)
        os.close(problems)
        if problem != program.CONFINED:
            raise RuntimeError(
                f"a step could not be confined: {problem.decode(errors='replace') or _last_words(stderr)}"
            )
        self._system.confirm(self._pid)
        self._streams = {stdout: b"type=stdout\0", stderr: b"type=stderr\0", notes: b"type=notes\0"}
        for fd in self._streams:
            os.set_blocking(fd, False)
        self._channel.send(b"type=waiting\0pid=%d\0" % self._pid)
        return False

    def run(self, order: Fields, job_size: int, workspace: Workspace) -> None:
        _arm_backstop(int(order["timeout_ms"][0]) / 1000 + _BACKSTOP_SECONDS, self._system)
        os.lseek(self.stdin, 0, os.SEEK_SET)
        self._system.release(self._pid, self.stdin, order)
        self._channel.forward(job_size, self._gate)
        os.close(self._gate)
        status = self._watch(workspace)
        self._system.wait_for_all()
        _signal.setitimer(_signal.ITIMER_REAL, 0)

        # First, so that the supervisor takes the output in while the folders are measured.
        while self._relay():
            pass
        self._channel.send(_describe_ending(status, workspace, self._system))
        for fd in (*self._streams, self.stdin):
            os.close(fd)

    def _watch(self, workspace: Workspace) -> int:
        """Return the wait status of the step's first process."""
        controls = [IN, self._signals, *self._system.questions]
        sample_at = time.monotonic() + _SAMPLE_SECONDS
        gather = _FIRST_GATHER_SECONDS
        while True:
            watched = controls if gather else [*controls, *self._streams]
            ready = select.select(watched, [], [], gather or _SAMPLE_SECONDS)[0]
            if self._signals in ready:
                os.read(self._signals, 4096)
                if (status := self._reap()) is not None:
                    return status
            if IN in ready:
                if self._channel.receive()[0]["type"] != ["stop"]:
                    raise ValueError("init got an order during a step")
                self._system.kill_all()
            for question in self._system.questions:
                if question in ready:
                    self._system.answer(question, workspace)
            gather = _GATHER_SECONDS if 0 < self._relay() < _SHORT_READ_BYTES else 0
            if time.monotonic() >= sample_at:
                self._report(workspace.measure() + self._system.list_processes())
                sample_at = time.monotonic() + _SAMPLE_SECONDS

    def _reap(self) -> int | None:
        """Orphans are init's children too."""
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == self._pid:
                return ended[1]
        return None

    def _report(self, sample: bytes) -> None:
        if sample != self._sample:
            self._channel.send(b"type=sample\0" + sample)
        self._sample = sample

    def _relay(self) -> int:
        """Pass on what the program has written, and return its size."""
        size = 0
        for fd, fields in list(self._streams.items()):
            data = self._read(fd)
            if data:
                self._channel.send(fields, data)
                size += len(data)
            elif data is not None:
                del self._streams[fd]
                os.close(fd)
        return size

    def _read(self, fd: int) -> memoryview | None:
        """Empty at the end of the stream, and None if there is nothing to read yet."""
        try:
            return self._channel.buffer[: os.readv(fd, [self._channel.buffer])]
        except BlockingIOError:
            return None


def rehearse(workspace: Workspace, system: System) -> None:
    """Run those parts of a step that change nothing. See `Init.rehearse`."""
    _arm_backstop(3600, system)
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    _describe_ending(0, workspace, system)


def _describe_ending(status: int, workspace: Workspace, system: System) -> bytes:
    ending = b"type=ended\0status=%d\0untouched=%d\0" % (status, workspace.is_untouched())
    return ending + workspace.measure() + system.list_processes()


def _arm_backstop(seconds: float, system: System) -> None:
    deadline = time.monotonic() + seconds

    def kill_if_late(*_: object) -> None:
        if time.monotonic() >= deadline:
            system.kill_all()

    # A signal, because init may then be waiting to write to the frozen supervisor.
    _signal.signal(_signal.SIGALRM, kill_if_late)
    _signal.setitimer(_signal.ITIMER_REAL, seconds, _BACKSTOP_SECONDS)


def _last_words(stderr: int) -> str:
    """A launcher that refuses says why on the stderr that the step would have had."""
    return os.read(stderr, 500).decode(errors="replace").strip() or "its process died"
