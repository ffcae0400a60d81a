"""Runs a Python program in a new interpreter: run.py SOURCE PATH [ARG]..."""

import sys

# Not left to PYTHONPATH, which a request may set.
sys.path[0] += "/site"

from _fumehood import runner

runner.exit_normally(runner.run(sys.argv[1:]))
