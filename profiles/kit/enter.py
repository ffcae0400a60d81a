"""The first process inside a Seatbelt sandbox. It is sent the job only when the waiter has seen that it is confined."""

import os
import sys

sys.path.insert(0, __file__.rpartition("/")[0] + "/site")

from _fumehood import program
from _fumehood.channel import REPORT, STDERR, STDOUT

# Until now both led to the supervisor's record of why a sandbox failed to start.
for source, target in ((STDOUT, 1), (STDERR, 2)):
    os.dup2(source, target)
    os.close(source)
os.write(REPORT, b"+")
os.close(REPORT)
program.execute(program.receive_job())
