"""The first process inside a Seatbelt sandbox. It is sent the job only when init has seen that it is confined."""

import resource

from .. import program

_OPEN_FILES = 1024
# RLIMIT_NPROC counts all of the user's processes, so other runs and programs need room to start theirs.
_PROCESS_HEADROOM = 256


def main(user_processes: str) -> None:
    program.say_confined()
    job = program.receive_job()
    # macOS has no call that sets another process's rlimits.
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: _OPEN_FILES,
        resource.RLIMIT_FSIZE: int(job["disk"][0]),
        resource.RLIMIT_NPROC: int(user_processes) + int(job["processes"][0]) + _PROCESS_HEADROOM,
    }
    if "cpu_ms" in job:
        limits[resource.RLIMIT_CPU] = int(job["cpu_ms"][0]) // 1000 + 2
    if "stack" in job:
        limits[resource.RLIMIT_STACK] = int(job["stack"][0])
    for kind, value in limits.items():
        hard = resource.getrlimit(kind)[1]
        limit = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(kind, (limit, limit))
    program.execute(job)
