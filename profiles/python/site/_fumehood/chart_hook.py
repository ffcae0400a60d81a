"""Waits for matplotlib to be imported, and then adapts it. A program that draws nothing pays almost nothing."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class _Hook:
    """An import finder that lets the others find a module, and acts once that has run."""

    workspace: str | None = None

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in ("matplotlib.font_manager", "matplotlib.pyplot"):
            return None
        spec: ModuleSpec | None = sys.modules["_frozen_importlib_external"].PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:
            return None
        from . import figures, fonts

        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            if name == "matplotlib.pyplot":
                execute(module)
                figures.adapt(module, lambda: self.workspace)
            else:
                fonts.link_cache()
                execute(module)
                fonts.add_fallback(module)

        spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec


_hook = _Hook()


def install() -> None:
    if _hook not in sys.meta_path:
        sys.meta_path.insert(0, _hook)


def capture_into(workspace: str) -> None:
    _hook.workspace = workspace


def finish() -> None:
    pyplot = sys.modules.get("matplotlib.pyplot")
    if figures := getattr(pyplot, "_fumehood_figures", None):
        figures.capture_unsaved()
