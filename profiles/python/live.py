"""Runs a live session's interpreter in a new process."""

import sys

sys.path[0] += "/site"

from _fumehood.live import interpreter

interpreter.serve()
