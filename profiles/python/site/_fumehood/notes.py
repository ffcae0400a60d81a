"""Tells the service a program's last value and uncaught exception. It trusts none of this (src/run/notes.ts)."""

import os

NOTES = 200
_RESULT_BYTES, _TEXT_BYTES = 32_768, 4_096


def open_notes() -> None:
    os.set_inheritable(NOTES, False)
    # The pipe is read only after the run, so a write must never wait.
    os.set_blocking(NOTES, False)


def note_result(value: object) -> None:
    try:
        # Only the start is kept, so the rest need not be rendered.
        if isinstance(value, (str, bytes, list, tuple)) and type(value).__module__ == "builtins":
            value = value[:_RESULT_BYTES]
        _send(b"result", _cut(repr(value), _RESULT_BYTES))
    except Exception:
        # The plain interpreter would not have called repr, so its failure is not the program's.
        return


def note_exception(error: BaseException, path: str) -> None:
    line = error.lineno if isinstance(error, SyntaxError) and error.filename == path else None
    entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_code.co_filename == path:
            line = entry.tb_lineno
        entry = entry.tb_next
    try:
        message = error.msg if isinstance(error, SyntaxError) and error.msg else str(error)
    except Exception:
        message = "<exception str() failed>"
    _send(b"exception", _cut(type(error).__name__, 256), _cut(str(message), _TEXT_BYTES), str(line).encode())


def _cut(text: str, limit: int) -> bytes:
    data = text[: limit + 1].replace("\0", "\\x00").encode(errors="backslashreplace")
    return data if len(data) <= limit else (data[: limit - 3].decode(errors="ignore") + "…").encode()


def _send(*fields: bytes) -> None:
    try:
        os.write(NOTES, b"\0".join(fields))
    except OSError:
        # The program closed its descriptors.
        return
