"""Starts sandbox-exec with its rlimits, in a session of its own, and with nothing of the caller's."""

from __future__ import annotations

import os
import resource

from .channel import JOB, NOTES, REPORT, STDERR, STDOUT, Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# The waiter's descriptors for the program's stdout, stderr and notes (supervisor/macos/waiter.ts).
_OUTPUTS = {3: STDOUT, 4: STDERR, 5: NOTES}
_NICENESS = 5
_OPEN_FILES = 1024
# RLIMIT_NPROC counts all of the user's processes, so other runs and programs need room to start theirs.
_PROCESS_HEADROOM = 256


def start(argv: list[str], job: Fields, user_processes: int) -> tuple[int, int, int]:
    """Return its pid, a pipe for its job, and a pipe on which it says that it is inside."""
    # Node passes on descriptors that the service's own parent left open.
    for fd in map(int, os.listdir("/dev/fd")):
        if fd > max(_OUTPUTS):
            os.closerange(fd, fd + 1)
    # These take 6 to 9, below every number that the child moves them to.
    (job_reader, job_writer), (ready_reader, ready_writer) = os.pipe(), os.pipe()
    given = {**_OUTPUTS, job_reader: JOB, ready_writer: REPORT}
    pid = os.fork()
    if pid == 0:
        _become(argv, given, _limits_of(job, user_processes))
    for fd in given:
        os.close(fd)
    return pid, job_writer, ready_reader


def _limits_of(job: Fields, user_processes: int) -> dict[int, int]:
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: _OPEN_FILES,
        resource.RLIMIT_FSIZE: int(job["disk"][0]),
        resource.RLIMIT_NPROC: user_processes + int(job["processes"][0]) + _PROCESS_HEADROOM,
    }
    if "cpu_ms" in job:
        limits[resource.RLIMIT_CPU] = int(job["cpu_ms"][0]) // 1000 + 2
    return limits


def _become(argv: list[str], given: dict[int, int], limits: dict[int, int]) -> NoReturn:
    try:
        os.setsid()
        os.nice(_NICENESS)
        for kind, value in limits.items():
            hard = resource.getrlimit(kind)[1]
            limit = value if hard == resource.RLIM_INFINITY else min(value, hard)
            resource.setrlimit(kind, (limit, limit))
        for source, target in given.items():
            os.dup2(source, target)
        # The program must hold neither of the waiter's lines to the supervisor, or it could forge a report.
        os.dup2(os.open("/dev/null", os.O_RDONLY), 0)
        os.dup2(2, 1)
        os.closerange(3, JOB)
        os.execve(argv[0], argv, {})
    except OSError as error:
        os.write(2, f"{argv[0]}: {error.strerror}\n".encode())
    finally:
        os._exit(1)
