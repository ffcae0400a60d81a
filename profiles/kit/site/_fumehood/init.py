"""PID 1 of a Linux sandbox: releases the program, waits for it, kills what it left, and reports its wait status.

The program shares its user, but cannot signal PID 1, read its memory or open its descriptors.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os
import resource
import select
import time

from . import channel, libc, workspace
from .channel import JOB, NOTES, REPORT, STDERR, STDOUT, Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

_JOB_KEEPER, _ANNOUNCEMENT = 14, 15
_LIFELINE_SECONDS = 0.05
# The supervisor's deadline comes first. This one fires if the supervisor and the service are both frozen.
_BACKSTOP_SECONDS = 0.5


def start_clean() -> None:
    """Set what every process of the sandbox inherits."""
    os.umask(0o022)
    # Node and bubblewrap both pass on descriptors that the service's own parent left open.
    for fd in map(int, os.listdir("/proc/self/fd")):
        if fd > 2:
            os.closerange(fd, fd + 1)
    # 1 also stops a core dump to a host's pipe handler, which 0 does not.
    _lower_limit(0, resource.RLIMIT_CORE, 1)
    _lower_limit(0, resource.RLIMIT_NOFILE, 4096)
    # If the host itself runs short of memory, sandboxes go first.
    write_file("/proc/self/oom_score_adj", b"1000")


def open_pipes() -> int:
    """Make the pipes whose other ends the supervisor opens through /proc. Return a copy of the launcher's stdout."""
    os.dup2(1, _ANNOUNCEMENT)
    reader, writer = os.pipe()
    _move(reader, JOB)
    # Without a writer, reading would end before the supervisor has attached.
    _move(writer, _JOB_KEEPER)
    for fd in (REPORT, STDOUT, STDERR, NOTES):
        reader, writer = os.pipe()
        os.close(reader)
        _move(writer, fd)
    return _ANNOUNCEMENT


def fork_program(
    lifeline: int | None = None, mount_job: Callable[[Fields], None] | None = None, rehearse: bool = True
) -> None:
    """Return in the program's process alone. Until the job comes, end of file on `lifeline` ends the sandbox."""
    if os.getpid() != 1:
        raise RuntimeError("init must have a PID namespace of its own")
    reader, gate = os.pipe()
    program = os.fork()
    if program == 0:
        _move(reader, JOB)
        for fd in (gate, REPORT, _JOB_KEEPER):
            os.close(fd)
        return
    try:
        os.close(reader)
        os.close(_ANNOUNCEMENT)
        # PID 1 gets only the signals that it handles, and Python handles this one.
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_BLOCK, [_signal.SIGCHLD])
        if rehearse:
            _rehearse()
        if lifeline is not None and lifeline in select.select([lifeline, JOB], [], [])[0]:
            os._exit(1)
        _supervise(program, gate, mount_job)
    except BaseException as error:
        os.write(REPORT, f"the sandbox could not be set up: {error}"[:500].encode(errors="replace"))
    finally:
        os._exit(1)


def _rehearse() -> None:
    job = channel.parse(channel.REHEARSAL)
    workspace.fill(job, f"/{time.monotonic() + int(job['timeout_ms'][0]) / 1000}", "")
    _lower_limit(0, resource.RLIMIT_CORE, 1)
    libc.rehearse()


def _supervise(program: int, gate: int, mount_job: Callable[[Fields], None] | None) -> NoReturn:
    message = channel.receive(JOB)
    job = channel.parse(message)
    deadline = time.monotonic() + int(job["timeout_ms"][0]) / 1000 + _BACKSTOP_SECONDS
    os.close(_JOB_KEEPER)
    has_files = "seed" in job or "folder" in job
    if mount_job:
        mount_job(job)
    workspace.fill(job, "/program", "/workspace")
    if has_files:
        os.write(REPORT, b"+")
    # Inside the user namespace this counts one run's processes, this one among them.
    _lower_limit(program, resource.RLIMIT_NPROC, int(job["processes"][0]) + 1)
    if "cpu_ms" in job:
        _lower_limit(program, resource.RLIMIT_CPU, int(job["cpu_ms"][0]) // 1000 + 2)
    libc.become_opaque()
    channel.send(gate, message)
    os.close(gate)

    status = _wait_for(program, deadline)
    _kill_the_rest()
    os.write(REPORT, b"exit %d" % status)
    # The supervisor measures the writable folders through this process, then kills it.
    os.read(JOB, 1)
    os._exit(0)


def _wait_for(program: int, deadline: float) -> int:
    while time.monotonic() < deadline:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == program:
            return status
        if pid == 0:
            _signal.sigtimedwait([_signal.SIGCHLD], _LIFELINE_SECONDS)
        # Nothing follows the job, so the pipe is readable only when the supervisor is gone.
        if select.select([JOB], [], [], 0)[0]:
            break
    os._exit(1)


def _kill_the_rest() -> None:
    try:
        while True:
            # -1 reaches this PID namespace alone.
            os.kill(-1, _signal.SIGKILL)
            os.waitpid(-1, 0x40000000)  # __WALL: children made by a bare clone too.
    except (ProcessLookupError, ChildProcessError):
        pass


def write_file(path: str, data: bytes) -> None:
    fd = os.open(path, os.O_WRONLY)
    os.write(fd, data)
    os.close(fd)


def _lower_limit(pid: int, kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    limit = value if hard == resource.RLIM_INFINITY else min(value, hard)
    resource.prlimit(pid, kind, (limit, limit))


def _move(fd: int, to: int) -> None:
    os.dup2(fd, to)
    os.close(fd)
