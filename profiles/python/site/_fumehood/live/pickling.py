"""cloudpickle, with functions that keep the session's namespace as their globals."""

from __future__ import annotations

import io
import marshal
import sys
import types
from importlib.util import MAGIC_NUMBER
from typing import Any

import cloudpickle  # type: ignore[import-not-found]


def main_namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def load_code(version: bytes, data: bytes) -> object:
    if version != MAGIC_NUMBER:
        raise ValueError("the code is that of another version of Python")
    return marshal.loads(data)


class _MainNamespace:
    def __reduce__(self) -> tuple[object, tuple[()]]:
        return main_namespace, ()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: object, namespace: dict[str, Any]) -> None:
        super().__init__(file)
        self._namespace = namespace

    def reducer_override(self, value: Any) -> Any:
        # cloudpickle would put a copy of its text in place of an open file.
        if type(value) is io.TextIOWrapper and value not in (sys.stdout, sys.stderr):
            raise TypeError("an open file cannot be saved")
        # cloudpickle would drop the file name, by which a traceback finds its lines.
        if type(value) is types.CodeType:
            return load_code, (MAGIC_NUMBER, marshal.dumps(value))
        reduced = super().reducer_override(value)
        is_own = type(value) is types.FunctionType and value.__globals__ is self._namespace
        if not is_own or reduced is NotImplemented:
            return reduced
        # Otherwise it would get its own copy of each variable that it names, and never see a later value.
        make, (code, _, *arguments), (attributes, slots), *rest = reduced
        return make, (code, _MainNamespace(), *arguments), (attributes, {**slots, "__globals__": {}}), *rest
