"""Describes plain callables, for programs to call."""

import inspect
import json
import types
from collections.abc import Callable, Mapping
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from .options import RunOptions

Handlers = Mapping[str, Callable[..., Any]]

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}


def handlers_in(options: RunOptions) -> Handlers:
    given = options.get("functions", {})
    return given if isinstance(given, Mapping) else {function.__name__: function for function in given}


def declare(name: str, function: Callable[..., Any]) -> dict[str, Any]:
    try:
        hints = get_type_hints(function)
    except (NameError, TypeError):
        hints = {}
    named = [
        one
        for one in inspect.signature(function).parameters.values()
        if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
    ]
    parameters = {
        "type": "object",
        "properties": {one.name: _schema_of(hints.get(one.name)) for one in named},
        "required": [one.name for one in named if one.default is one.empty],
    }
    return {"name": name, "description": (inspect.getdoc(function) or "")[:1000], "parameters": parameters}


def _schema_of(hint: Any) -> dict[str, Any]:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin is Literal:
        return {"enum": list(parts)}
    if origin in (Union, types.UnionType):
        return {"anyOf": [_schema_of(part) for part in parts]}
    items = {"items": _schema_of(parts[0])} if origin is list and parts else {}
    return {"type": _TYPES[origin], **items} if origin in _TYPES else {}


def success(value: object) -> dict[str, Any]:
    """Raises if it is not JSON."""
    json.dumps(value, allow_nan=False)
    return {"result": value}


def failure(error: BaseException) -> dict[str, Any]:
    return {"error": f"{type(error).__name__}: {error}"[:2000]}
