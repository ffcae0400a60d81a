"""Every Python in a sandbox imports this, so charts work in a program's subprocesses too."""

from _fumehood import chart_hook

chart_hook.install()
