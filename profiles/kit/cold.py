"""The first process of a cold sandbox."""

import sys

sys.path.insert(0, __file__.rpartition("/")[0] + "/site")

from _fumehood import init, program

init.start_clean()
announcement = init.open_pipes()
init.fork_program(lifeline=0)
program.detach(announcement, b"ready\n")
program.execute(program.receive_job())
