"""Puts a job's folders and writable files in the workspace, before any of the caller's code has run."""

import os

from .channel import Fields, send


def fill(job: Fields, directory: str, workspace: str) -> None:
    make_folders(job, workspace)
    seeds = job.get("seed", [])
    for index in range(0, len(seeds), 3):
        source, name, mode = seeds[index : index + 3]
        _copy(f"{directory}/{source}", f"{workspace}/{name}", int(mode, 8))


def make_folders(job: Fields, workspace: str) -> None:
    for folder in job.pop("folder", []):
        os.makedirs(f"{workspace}/{folder}", exist_ok=True)


def _copy(source: str, target: str, mode: int) -> None:
    reader = os.open(source, os.O_RDONLY)
    writer = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    while chunk := os.read(reader, 1 << 17):
        send(writer, chunk)
    os.close(reader)
    os.close(writer)
