"""A warm template: template.py MODULE CLASS, which name init's `System`. Only a confined step gets past `serve`."""

import sys

from _fumehood import warm

sys.path.append(__file__.rsplit("/", 2)[0])
from _fumehood_init import template  # noqa: E402

system = getattr(__import__(f"_fumehood_init.{sys.argv[1]}", fromlist=["*"]), sys.argv[2])
sys.path.pop()
warm.run(template.serve(warm, system))
