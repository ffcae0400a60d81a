"""The program's path is in the workspace, but a file is there only if the program's code names its own location."""

from __future__ import annotations

import _ast
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FILE_OF_CODE = ("co_filename", "getfile", "getsourcefile", "getabsfile")
_WORDS = tuple(word.encode() for word in ("__file__", "argv", *_FILE_OF_CODE))


def is_named(tree: _ast.AST, text: bytes) -> bool:
    # Only to save the walk. A name can also be spelled with other characters, which the parser normalises.
    if text.isascii() and not any(word in text for word in _WORDS):
        return False
    nodes: list[Any] = [tree]
    for node in nodes:
        if not _skips_first_item(node):
            for field in node._fields:
                value = getattr(node, field, None)
                nodes += [one for one in (value if type(value) is list else [value]) if isinstance(one, _ast.AST)]
    names = {"__file__", *_FILE_OF_CODE}
    if any(type(node) is _ast.alias and node.name == "argv" for node in nodes):
        names.add("argv")
    return any(node.id in names if type(node) is _ast.Name else _is_location_attribute(node) for node in nodes)


def _skips_first_item(node: Any) -> bool:
    """Whether it is argv[1], argv[1:] or len(argv), which do not give the program's path."""
    if type(node) is _ast.Call and _name_of(node.func) == "len":
        return [_name_of(argument) for argument in node.args] == ["argv"]
    if type(node) is not _ast.Subscript or _name_of(node.value) != "argv":
        return False
    first = node.slice.lower if type(node.slice) is _ast.Slice else node.slice
    return type(first) is _ast.Constant and first.value != 0


def _is_location_attribute(node: Any) -> bool:
    if type(node) is not _ast.Attribute:
        return False
    if node.attr == "__file__":
        # Not pandas.__file__, but __main__.__file__ and sys.modules[__name__].__file__.
        return _name_of(node.value) in ("__main__", None)
    return node.attr == "argv" or node.attr in _FILE_OF_CODE


def _name_of(node: Any) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def place(path: str, text: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if text[:2] == b"#!" else 0o644), "wb") as file:
        file.write(text)


def use_source(source: str) -> None:
    """With no file at its path, the program's code carries the name of its read-only source."""
    # inspect.getmodule finds a frame's module by looking for its file in sys.modules.
    alias = sys.modules["_fumehood.source"] = type(sys)("__main__")
    alias.__file__ = source
