"""Watches one run on macOS, from outside its sandbox: waiter.py run|sweep"""

import sys

sys.path.insert(0, __file__.rpartition("/")[0] + "/site")

from _fumehood import darwin, waiter

waiter.main(sys.argv[1], darwin.Darwin())
