"""The Linux calls that Python's library lacks. Each raises OSError, since no step of confinement may be skipped."""

import ctypes
import os

# PyDLL keeps the interpreter's lock during a call, so a clone returns with the interpreter as it was.
_libc = ctypes.PyDLL(None, use_errno=True)
_long = ctypes.c_long
_mount, _prctl, _syscall, _capset = _libc.mount, _libc.prctl, _libc.syscall, _libc.capset
_socket, _ioctl = _libc.socket, _libc.ioctl
_mount.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_char_p, _long, ctypes.c_char_p]
_prctl.argtypes = [_long] * 5
_syscall.argtypes = [_long] * 6

_SYS_CLONE = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
_SIGCHLD = 17
_PR_GET_DUMPABLE, _PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_CAPBSET_DROP = 3, 4, 22, 24
_EINVAL = 22
_CAPABILITY_HEADER = (0x20080522).to_bytes(8, "little")


class Filter(ctypes.Structure):
    """A seccomp program, as the kernel takes it."""

    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def clone(flags: int) -> int:
    """Fork into new namespaces at once. With unshare, a PID namespace would take a second fork."""
    return _check("clone", _syscall(_SYS_CLONE, flags | _SIGCHLD, 0, 0, 0, 0))


def mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    _check(f"mount {target}", _mount(source.encode(), target.encode(), kind.encode(), flags, options.encode()))


def raise_loopback() -> None:
    af_inet, datagram, set_flags, up = 2, 2, 0x8914, b"\x01"
    fd = _check("socket", _socket(af_inet, datagram, 0))
    _check("raise loopback", _ioctl(fd, set_flags, b"lo".ljust(16, b"\0") + up.ljust(24, b"\0")))
    os.close(fd)


def empty_bounding_set() -> None:
    capability = 0
    while _prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    if ctypes.get_errno() != _EINVAL or capability == 0:
        _check("drop the bounding set", -1)


def drop_capabilities() -> None:
    _check("capset", _capset(_CAPABILITY_HEADER, bytes(24)))


def load_filter(program: Filter) -> None:
    _check("seccomp", _prctl(_PR_SET_SECCOMP, 2, ctypes.addressof(program), 0, 0))


def become_opaque() -> None:
    """Keep other processes of the same user out of this one's memory and descriptors."""
    _check("prctl", _prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0))


def rehearse() -> None:
    """Calls that fail or change nothing, for the pages that they touch."""
    _mount(b"", b"", b"", 0, b"")
    _check("prctl", _prctl(_PR_GET_DUMPABLE, 0, 0, 0, 0))


def _check(what: str, result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{what}: {os.strerror(number)}")
    return result
