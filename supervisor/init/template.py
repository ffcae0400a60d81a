"""A template: an interpreter that imports a profile's modules, and then becomes init or clones itself to make one."""

from __future__ import annotations

import gc
import os
import sys

from . import channel, lifetime, linux, program
from .channel import IN, Fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    from .clone import Clone
    from .gvisor import Guest

    class Runtime(Protocol):
        """The code that runs beside a Python program: profiles/python."""

        def prepare(self, modules: list[str]) -> None: ...
        def rehearse(self) -> None: ...
        def before_forks(self) -> None: ...
        def after_fork(self) -> None: ...


_kept: list[object] = []


def serve(runtime: Runtime, kind: type[Clone | Guest]) -> Fields:
    """Return only in a confined step's process, with a job for this interpreter."""
    settings = channel.receive_fields(IN)
    system = kind(settings)
    init = lifetime.Init(system)
    # Freeing it would copy pages on a request's path.
    _kept.append(init)
    linux.start_clean()
    runtime.prepare(settings.get("preload", []))
    _check_nothing_would_be_shared()
    # Frozen objects are never visited again, so collections in a fork do not copy their pages.
    gc.collect()
    gc.freeze()
    # The interpreter rewrites code that it has run a few times. Done here, that is shared.
    for _ in range(20):
        _rehearse(runtime)
        init.rehearse()
    gc.collect()
    gc.freeze()
    runtime.before_forks()

    is_idle = system.become_init()
    is_first = init.serve(is_idle)

    if is_first and "prestart" in settings:
        program.replace_with(settings["prestart"], dict(os.environ))
    runtime.after_fork()
    if is_first and is_idle:
        _rehearse(runtime)
    job = program.receive_job()
    if "script" not in job or "prestart" in settings:
        program.execute(job)
    return job


def _rehearse(runtime: Runtime) -> None:
    """A fork copies each page that it first writes to. Doing that while it waits takes it off a request's path."""
    channel.parse(b"script=main.py\0" + b"env=NAME_OF_VARIABLE=/its/value\0" * 20)
    runtime.rehearse()


def _check_nothing_would_be_shared() -> None:
    sys.stdout.flush()
    if len(os.listdir("/proc/self/task")) > 1:
        sys.exit("a preloaded module started a thread, so the template cannot fork safely")
    gc.collect()
    # The fourth is the listing's own.
    if len(os.listdir("/proc/self/fd")) > 4:
        sys.exit("a preloaded module keeps a file open, which every run would share")
