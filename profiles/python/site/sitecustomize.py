"""Every Python in a sandbox imports this, so charts work in a program's subprocesses too."""

from _fumehood import import_hook

import_hook.install()
