"""Runs a Python program in a new interpreter: run.py SOURCE PATH [ARG]..."""

import atexit
import gc
import sys

# Not left to PYTHONPATH, which a request may set.
sys.path[0] += "/site"

from _fumehood import finalizers, runner

# For speed: the collections at the interpreter's end then visit only the program's objects.
gc.freeze()
atexit.register(finalizers.unfreeze_if_noticed)
runner.exit_normally(runner.run(sys.argv[1:]))
