"""The process that becomes the caller's program, from its fork until the caller's code takes over."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import os

from . import channel
from .channel import JOB, NOTES, STDERR, STDOUT, Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

# However many busy processes a run has, the supervisor gets the CPU when a deadline is due.
_NICENESS = 5


def detach(announcement: int, ready: bytes) -> None:
    """Give up every descriptor of the launcher's, saying last that the sandbox is ready."""
    # A group and not a session: with autogroup scheduling each session gets a full share of the CPU, whatever its nice.
    os.setpgid(0, 0)
    os.nice(_NICENESS)
    _open_stdin("/dev/null")
    for pipe, fd in ((STDOUT, 1), (STDERR, 2)):
        os.dup2(pipe, fd)
        os.close(pipe)
    os.write(announcement, ready)
    os.close(announcement)


def receive_job() -> Fields:
    job = channel.parse(channel.receive(JOB))
    os.close(JOB)
    os.chdir(job["cwd"][0])
    _open_stdin(job["stdin"][0])
    return job


def environment_of(job: Fields) -> dict[str, str]:
    return dict(entry.split("=", 1) for entry in job["env"])


def execute(job: Fields) -> NoReturn:
    replace_with(job["argv"], environment_of(job), keep_notes="notes" in job)


def replace_with(argv: list[str], env: dict[str, str], keep_notes: bool = False) -> NoReturn:
    """Exec a command, or fail with a shell's exit codes."""
    os.set_inheritable(NOTES, keep_notes)
    # Python ignores these, and exec would pass that on.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    try:
        if "/" in argv[0]:
            os.execve(argv[0], argv, env)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        missing = isinstance(error, (FileNotFoundError, ValueError))
        reason = "command not found" if missing else getattr(error, "strerror", error)
        os.write(2, f"{argv[0]}: {reason}\n".encode())
        os._exit(127 if missing else 126)


def _open_stdin(path: str) -> None:
    fd = os.open(path, os.O_RDONLY)
    os.dup2(fd, 0)
    os.close(fd)
