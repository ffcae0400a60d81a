"""Turns a clone of the template into a sandbox that shares nothing writable with the template or its other forks."""

import os

from . import libc, workspace
from .channel import Fields
from .init import write_file

# Mount, cgroup, UTS, IPC, user, PID and network.
NEW_NAMESPACES = 0x7E020000

_NOSUID, _NODEV, _NOEXEC, _REMOUNT, _BIND, _RECURSIVE = 0x2, 0x4, 0x8, 0x20, 0x1000, 0x4000


class Namespaces:
    def __init__(self, settings: Fields) -> None:
        self._writable = settings["writable"]
        self._covered = settings.get("covered", [])
        self._disk = settings["disk"][0]
        self._user = b"%d %d 1" % (os.getuid(), os.getuid())

    def enter(self) -> None:
        """Runs in the new init, which has every capability in its own user namespace until `mount_job`."""
        # A signal to a process group crosses PID namespaces, so nothing here stays in the template's.
        os.setpgid(0, 0)
        write_file("/proc/self/uid_map", self._user)
        write_file("/proc/self/setgroups", b"deny")
        write_file("/proc/self/gid_map", self._user)
        libc.mount("proc", "/proc", "proc", _NOSUID | _NODEV | _NOEXEC)
        libc.mount("devpts", "/dev/pts", "devpts", _NOSUID | _NOEXEC, "newinstance,ptmxmode=0666,mode=620")
        self._mount_writable_folders()
        write_file("/proc/sys/user/max_user_namespaces", b"0")
        libc.raise_loopback()
        libc.empty_bounding_set()

    def mount_job(self, job: Fields) -> None:
        """Cover the view of every run's directory with this run's. Without capabilities no mount can be lifted."""
        libc.mount(f"/program/{job['id'][0]}", "/program", "", _BIND)
        if job["disk"][0] != self._disk:
            for folder in self._writable:
                libc.mount("", folder, "", _REMOUNT | _NOSUID | _NODEV, f"size={job['disk'][0]}")
        workspace.make_folders(job, "/workspace")
        for name in job.get("input", []):
            os.close(os.open(f"/workspace/{name}", os.O_CREAT | os.O_EXCL, 0o444))
            # A bind is as read-only as its source.
            libc.mount(f"/program/inputs/{name}", f"/workspace/{name}", "", _BIND)
        libc.drop_capabilities()

    def _mount_writable_folders(self) -> None:
        # An interpreter installed under /tmp or /home has to show through the new mounts.
        covered = [(path, os.path.isdir(path), os.open(path, os.O_PATH)) for path in self._covered]
        for folder in self._writable:
            libc.mount("tmpfs", folder, "tmpfs", _NOSUID | _NODEV, f"size={self._disk},mode=755")
        for path, is_folder, fd in covered:
            os.makedirs(path if is_folder else os.path.dirname(path), exist_ok=True)
            if not os.path.exists(path):
                os.close(os.open(path, os.O_CREAT, 0o444))
            libc.mount(f"/proc/self/fd/{fd}", path, "", _BIND | _RECURSIVE)
            os.close(fd)
