"""Forks a sandbox for each byte that the supervisor sends. The template itself never reads a job."""

import _signal  # type: ignore[import-not-found]  # `signal` would import enum.
import gc
import os
import sys
from types import ModuleType

from . import channel, init, libc, program
from .channel import Fields
from .namespaces import NEW_NAMESPACES, Namespaces


def serve(warm: ModuleType) -> Fields:
    """Return only in a confined program's process, with the job to run in this interpreter."""
    settings = channel.parse(channel.receive(0))
    instructions = bytes.fromhex(settings["seccomp"][0])
    seccomp = libc.Filter(len(instructions) // 8, instructions)
    namespaces = Namespaces(settings)
    init.start_clean()
    warm.prepare(settings.get("preload", []))
    _check_nothing_would_be_shared()
    # Frozen objects are never visited again, so collections in a fork do not copy their pages.
    gc.collect()
    gc.freeze()
    # The interpreter rewrites code that it has run a few times. Done here, that is shared.
    for _ in range(20):
        _rehearse(warm)
    gc.collect()
    gc.freeze()

    has_time = _clone_on_request()
    _become_program(namespaces, seccomp, has_time)
    if "prestart" in settings:
        program.replace_with(settings["prestart"], dict(os.environ))
    warm.after_fork()
    if has_time:
        _rehearse(warm)
    job = program.receive_job()
    if "script" not in job:
        program.execute(job)
    return job


def _rehearse(warm: ModuleType) -> None:
    """See channel.REHEARSAL."""
    channel.parse(channel.REHEARSAL)
    warm.rehearse()


def _check_nothing_would_be_shared() -> None:
    sys.stdout.flush()
    if len(os.listdir("/proc/self/task")) > 1:
        sys.exit("a preloaded module started a thread, so the template cannot fork safely")
    gc.collect()
    # The fourth is the listing's own.
    if len(os.listdir("/proc/self/fd")) > 4:
        sys.exit("a preloaded module keeps a file open, which every run would share")


def _clone_on_request() -> bool:
    """Return in each clone, saying whether it has time to rehearse."""
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    os.write(1, b"ready\n")
    while order := os.read(0, 1):
        try:
            if libc.clone(NEW_NAMESPACES) == 0:
                _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
                return order == b"f"
        except OSError as error:
            os.write(1, f"nested namespaces are refused: {error}\n".encode())
    os._exit(0)


def _become_program(namespaces: Namespaces, seccomp: libc.Filter, has_time: bool) -> None:
    try:
        # Read before /proc is replaced: the supervisor finds this sandbox by its pid in the template's namespace.
        ready = f"forked {os.readlink('/proc/self')}\n".encode()
        namespaces.enter()
        announcement = init.open_pipes()
        init.fork_program(mount_job=namespaces.mount_job, rehearse=has_time)
        libc.drop_capabilities()
        libc.load_filter(seccomp)
        program.detach(announcement, ready)
    except BaseException as error:
        try:
            os.write(1, f"a fork could not be confined: {error}\n".encode())
        finally:
            os._exit(1)
