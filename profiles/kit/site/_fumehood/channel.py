"""Descriptors and messages shared with the supervisor (supervisor/linux/box.ts and supervisor/job-message.ts)."""

import os

JOB, REPORT, STDOUT, STDERR, NOTES = 10, 11, 12, 13, 200

Fields = dict[str, list[str]]

# A fork copies each page that it first writes to. Going through the motions with this, while it waits, takes that off a
# request's path.
REHEARSAL = b"00000000" + b"id=run\0script=main.py\0timeout_ms=1000\0" + b"env=NAME_OF_VARIABLE=/its/value\0" * 20


def receive(fd: int) -> bytes:
    """Read one message, length included. End of file means that the supervisor is gone, and nothing may go on."""
    message = _read(fd, 8)
    return message + _read(fd, int(message))


def parse(message: bytes) -> Fields:
    fields: Fields = {}
    for field in message[8:-1].decode().split("\0"):
        key, _, value = field.partition("=")
        fields.setdefault(key, []).append(value)
    return fields


def send(fd: int, message: bytes) -> None:
    while message:
        message = message[os.write(fd, message) :]


def _read(fd: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        chunk = os.read(fd, size - len(data))
        if not chunk:
            os._exit(1)
        data += chunk
    return data
