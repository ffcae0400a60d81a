"""Runs and times the benchmark's local contenders: one JSON order a line in, one JSON answer a line out.

Node takes milliseconds to fork, which would be counted against them.
"""

import json
import os
import subprocess
import sys
import time
from functools import cache
from typing import Any


def run_command(order: dict[str, Any], stdin: str | None) -> str:
    done = subprocess.run(
        order["argv"], cwd=order["cwd"], env=order["env"], input=stdin, capture_output=True, text=True
    )
    return str(done.stdout if done.returncode == 0 else done.stderr)


def run_fork(order: dict[str, Any], stdin: str | None) -> str:
    """The least that a new process for each case can cost: no exec, no confinement and no limits."""
    (own_stdin, feed), (printed, own_stdout) = os.pipe(), os.pipe()
    os.write(feed, (stdin or "").encode())
    os.close(feed)
    if (pid := os.fork()) == 0:
        with open(own_stdin) as sys.stdin, open(own_stdout, "w") as sys.stdout:
            exec(order["fork"], {})
        os._exit(0)
    os.close(own_stdin)
    os.close(own_stdout)
    with open(printed) as output:
        text = output.read()
    os.waitpid(pid, 0)
    return text


def run_cell(order: dict[str, Any], _stdin: str | None) -> str:
    printed: list[str] = []
    kernel(order["cwd"]).execute_interactive(
        order["code"], output_hook=lambda message: printed.append(message["content"].get("text", ""))
    )
    return "".join(printed)


@cache
def kernel(cwd: str) -> Any:
    from jupyter_client.manager import start_new_kernel  # type: ignore[import-not-found]

    return start_new_kernel(cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)[1]


for line in sys.stdin:
    order = json.loads(line)
    started = time.perf_counter()
    run = run_cell if "code" in order else run_fork if "fork" in order else run_command
    stdout = "".join(run(order, stdin) for stdin in order.get("stdins", [None]))
    print(json.dumps({"ms": 1000 * (time.perf_counter() - started), "stdout": stdout}), flush=True)
