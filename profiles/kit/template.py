"""A warm template. Only the program of a forked sandbox gets past `serve`."""

from _fumehood import runner, shutdown, template

script = template.serve()
shutdown.exit_quickly(runner.run(script))
