"""A warm template: template.py MODULE.CLASS, which names init's `System`. Only a confined step gets past `serve`."""

import sys

from _fumehood import warm

sys.path.append(__file__.rsplit("/", 2)[0])
from _fumehood_init import template  # noqa: E402

module, name = sys.argv[1].split(".")
system = getattr(__import__(f"_fumehood_init.{module}", fromlist=["*"]), name)
sys.path.pop()
warm.run(template.serve(warm, system))
