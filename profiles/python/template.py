"""A warm template. Only the program of a forked sandbox gets past `serve`."""

import _fumehood
from _fumehood import warm

# Init's modules are in a folder of their own.
_fumehood.__path__.append(__file__.rsplit("/", 2)[0] + "/site/_fumehood")
from _fumehood import template  # type: ignore[attr-defined]  # noqa: E402

warm.run(template.serve(warm))
