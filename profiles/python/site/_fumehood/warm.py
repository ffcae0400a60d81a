"""All that a template calls: it prepares an interpreter once, and each confined fork of that runs one program."""

from __future__ import annotations

import os
import sys
from io import TextIOWrapper

from . import preload, runner, shutdown

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_base_env: set[str] = set()


def prepare(modules: list[str]) -> None:
    # bubblewrap sets this to its own directory.
    os.environ["PWD"] = os.environ["FUMEHOOD_WORKSPACE"]
    _base_env.update(f"{name}={value}" for name, value in os.environ.items())
    preload.load(modules)


def rehearse() -> None:
    """A fork copies each page that it first writes to. Doing so while it waits takes that off a request's path."""
    _take_over({"env": list(_base_env), "argv": sys.orig_argv})
    runner.rehearse()
    shutdown.has_finalizers()


def after_fork() -> None:
    preload.reseed()


def run(job: dict[str, list[str]]) -> NoReturn:
    """Call from the top level of the entry script, with the working directory and descriptors already set."""
    _take_over(job)
    shutdown.exit_quickly(runner.run(job["script"]))


def _take_over(job: dict[str, list[str]]) -> None:
    for entry in job["env"]:
        if entry not in _base_env:
            name, _, value = entry.partition("=")
            os.environ[name] = value
    sys.orig_argv = job["argv"]
    # The template's stdin was a socket, and a file object remembers that it cannot seek.
    sys.stdin = sys.__stdin__ = _reopen_stdin()  # type: ignore[misc]


def _reopen_stdin() -> TextIOWrapper:
    stream = open(0, encoding=sys.stdin.encoding, errors=sys.stdin.errors, newline="\n", closefd=False)  # noqa: SIM115
    stream.buffer.raw.name = "<stdin>"  # type: ignore[attr-defined]
    stream.reconfigure(write_through=True)
    return stream
