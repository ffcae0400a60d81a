"""The parts of IPython.display that programs use most."""

import builtins
import json
from pathlib import Path
from typing import Any

display = vars(builtins)["display"]


def clear_output(wait: bool = False) -> None:
    """Displays that were sent cannot be taken back."""


class _Content:
    _media_type = ""

    def __init__(self, data: Any = None, filename: str | Path | None = None, **_: object) -> None:
        self.data = data if filename is None else Path(filename).read_text()

    def __repr__(self) -> str:
        return str(self.data)

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        return {self._media_type: self.data}


class HTML(_Content):
    _media_type = "text/html"


class Markdown(_Content):
    _media_type = "text/markdown"


class Latex(_Content):
    _media_type = "text/latex"


class Math(Latex):
    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        return {self._media_type: f"$\\displaystyle {self.data.strip('$')}$"}


class SVG(_Content):
    _media_type = "image/svg+xml"


class JSON(_Content):
    _media_type = "application/json"

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        return {self._media_type: json.loads(self.data) if isinstance(self.data, str) else self.data}


class Image(_Content):
    def __init__(self, data: bytes | str | Path = b"", filename: str | Path | None = None, **_: object) -> None:
        source = filename or data
        self.data = source if isinstance(source, bytes) else Path(source).read_bytes()
        self._media_type = {b"\xff\xd8": "image/jpeg", b"GI": "image/gif"}.get(self.data[:2], "image/png")

    def __repr__(self) -> str:
        return f"<{self._media_type} of {len(self.data)} bytes>"
