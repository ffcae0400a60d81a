"""What some preloaded modules do outside themselves. A template undoes it, and their import does it again."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .recording import Recording


def undo(recording: Recording) -> dict[str, Callable[[], None]]:
    """Return what to call when each module is imported."""
    modules = recording.modules
    again = {name: _unset(variables) for name, variables in recording.variables_set.items()}
    if "multiprocessing" in modules:
        del modules["__mp_main__"], sys.modules["__mp_main__"]
        again["multiprocessing"] = _note_main_and_folder
    if colours := modules.get("seaborn.cm"):
        registry = modules["matplotlib"].colormaps
        maps = {name: value for name, value in vars(colours).items() if name in registry}
        for name in maps:
            registry.unregister(name)

        def register() -> None:
            for name in maps.keys() - set(registry):
                registry.register(maps[name], name=name)

        again["seaborn.cm"] = register
    return again


def _unset(variables: dict[str, tuple[str | None, str]]) -> Callable[[], None]:
    for name, (before, _) in variables.items():
        os.environ.pop(name, None)
        os.environ.update({} if before is None else {name: before})
    return lambda: os.environ.update({name: after for name, (_, after) in variables.items()})


def _note_main_and_folder() -> None:
    sys.modules["__mp_main__"] = sys.modules["__main__"]
    sys.modules["multiprocessing.process"].ORIGINAL_DIR = os.getcwd()  # type: ignore[attr-defined]
