"""Writes a session's variables out as notes, and reads them back in another interpreter.

The format is a series of pickles from one pickler, so objects that variables share stay shared. The first holds the
session's surroundings and the names; one for each name follows.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import json
import os
import pickle
import sys
import types

from .. import notes
from .variables import names_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .cell import Cells

_NOTE_BYTES = 1 << 20
# A value up to this size is also loaded on trial, since one that fails to load takes all after it along.
_TRIED_BYTES = 1 << 20
_GENERATORS = {"random": ("getstate", "setstate"), "numpy.random": ("get_state", "set_state")}


def save(cells: Cells, most_bytes: int) -> None:
    # Only now, since it is slow to import.
    from .pickling import Pickler

    namespace = cells.namespace
    values = {name: namespace[name] for name in names_in(namespace)}
    modules = {name: value.__name__ for name, value in values.items() if _is_imported(value)}
    sizes = {name: _measure(value, namespace, most_bytes) for name, value in values.items() if name not in modules}
    surroundings = _describe_surroundings(cells, modules)
    room = most_bytes - len(pickle.dumps(surroundings)) - len(pickle.dumps(list(values)))
    names = []
    for size, name in sorted((size, name) for name, size in sizes.items() if size is not None):
        if size <= room:
            names.append(name)
            room -= size
    with io.BufferedWriter(_NoteWriter(), _NOTE_BYTES) as stream:
        pickler = Pickler(stream, namespace)
        for value in ((surroundings, names), *(values[name] for name in names)):
            pickler.dump(value)
    others = {f"{name} (in another context)" for main in cells.others.values() for name in names_in(vars(main))}
    _note_lost(sizes.keys() - names | others)


def load(cells: Cells, path: str) -> None:
    with open(path, "rb") as file:
        unpickler = pickle.Unpickler(file)
        surroundings, names = unpickler.load()
        _restore_surroundings(cells, surroundings)
        with contextlib.suppress(Exception):
            for name in names:
                cells.namespace[name] = unpickler.load()
    _note_lost({*names, *surroundings["modules"]} - cells.namespace.keys())


def _measure(value: object, namespace: dict[str, Any], most_bytes: int) -> int | None:
    """The size of its pickle, or None if it cannot be saved."""
    from .pickling import Pickler

    counter = _Counter(most_bytes)
    try:
        Pickler(counter, namespace).dump(value)
        if counter.size <= _TRIED_BYTES:
            pickle.loads(counter.start)
    except Exception:
        return None
    return counter.size


def _is_imported(value: object) -> bool:
    return isinstance(value, types.ModuleType) and sys.modules.get(value.__name__) is value


def _describe_surroundings(cells: Cells, modules: dict[str, str]) -> dict[str, Any]:
    packages = tuple(f"{name}." for name in modules.values())
    surroundings = {
        "modules": modules,
        # `import scipy.stats` binds only `scipy`.
        "submodules": [name for name in list(sys.modules) if name.startswith(packages)],
        "sources": cells.sources,
        "environment": {name: value for name, value in os.environ.items() - cells.first_environment.items()},
        "path": [folder for folder in sys.path if isinstance(folder, str)],
        "random": {
            name: getattr(sys.modules[name], get)()
            for name, (get, _) in _GENERATORS.items()
            if hasattr(sys.modules.get(name), get)
        },
    }
    with contextlib.suppress(OSError):
        surroundings["folder"] = os.getcwd()
    return surroundings


def _restore_surroundings(cells: Cells, surroundings: dict[str, Any]) -> None:
    cells.remember(surroundings["sources"])
    os.environ.update(surroundings["environment"])
    writable = tuple(os.environ[name] for name in ("FUMEHOOD_WORKSPACE", "TMPDIR", "HOME"))
    own = [folder for folder in surroundings["path"] if folder.startswith(writable) or folder[:1] != "/"]
    sys.path[1:1] = [folder for folder in own if folder not in sys.path and "site-packages" not in folder]
    with contextlib.suppress(KeyError, OSError):
        os.chdir(surroundings["folder"])
    for name, module in [*surroundings["modules"].items(), *((None, module) for module in surroundings["submodules"])]:
        # A module of the workspace runs again, and may do anything.
        with contextlib.suppress(Exception, SystemExit):
            imported = importlib.import_module(module)
            cells.namespace.update({name: imported} if name else {})
    for name, state in surroundings["random"].items():
        with contextlib.suppress(Exception):
            getattr(importlib.import_module(name), _GENERATORS[name][1])(state)


def _note_lost(names: set[str]) -> None:
    notes.send(b"lost", json.dumps([name[:120] for name in sorted(names)[:1000]]).encode())


class _Counter:
    def __init__(self, most_bytes: int) -> None:
        self.size, self.start, self._most_bytes = 0, bytearray(), most_bytes

    def write(self, data: bytes) -> None:
        view = pickle.PickleBuffer(data).raw()
        self.size += len(view)
        if self.size > self._most_bytes:
            raise OverflowError
        if self.size <= _TRIED_BYTES:
            self.start += view


class _NoteWriter(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        part = bytes(pickle.PickleBuffer(data).raw()[:_NOTE_BYTES])
        if not notes.send(b"saved", part):
            raise BrokenPipeError
        return len(part)
