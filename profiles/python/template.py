"""A warm template. Only a confined step of one of its clones gets past `serve`."""

import sys

from _fumehood import warm

sys.path.append(__file__.rsplit("/", 2)[0])
from _fumehood_init import template  # noqa: E402

sys.path.pop()
warm.run(template.serve(warm))
