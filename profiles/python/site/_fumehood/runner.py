"""Runs a script as `python main.py` would, and also notes its last expression and its uncaught exception."""

from __future__ import annotations

import _ast
import builtins
import os
import sys

from . import chart_hook, notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType
    from typing import NoReturn

_FUTURE_FLAGS = 0x1FE0000


def run(script: list[str]) -> BaseException | None:
    """Return what ended the program, if not its last line. Its traceback has been printed."""
    pid = os.getpid()
    path = script[0]
    workspace = os.environ["FUMEHOOD_WORKSPACE"]
    namespace = _become_main(script, workspace)
    notes.open_notes()
    ending: BaseException | None = None
    try:
        with open(path, "rb") as file:
            source = file.read()
        body, last = _compile(source, path)
        exec(body, namespace)
        if last:
            value = eval(last, namespace)
            # A child that the program forked arrives here too.
            if value is not None and os.getpid() == pid:
                notes.note_result(value)
    except BaseException as error:
        ending = error
    if ending is not None and not isinstance(ending, SystemExit):
        _print_uncaught(ending)
        if os.getpid() == pid:
            notes.note_exception(ending, path)
    if os.getpid() == pid:
        chart_hook.finish()
    return ending


def exit_normally(ending: BaseException | None) -> NoReturn:
    if isinstance(ending, KeyboardInterrupt):
        # Only the interpreter can shut down and then die of SIGINT. The traceback is printed already.
        sys.excepthook = lambda *_: None
        raise ending
    raise ending if isinstance(ending, SystemExit) else SystemExit(0 if ending is None else 1)


def rehearse() -> None:
    """Touch the pages that `run` needs."""
    namespace = vars(_new_main(os.devnull))
    with open(os.devnull, "rb") as file:
        body, last = _compile(file.read() + b"n = 1\nprint(end=str(n)[1:])", os.devnull)
    exec(body, namespace)
    if last:
        eval(last, namespace)


def _new_main(path: str) -> ModuleType:
    main = type(sys)("__main__")
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", path)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    vars(main).update(__loader__=loader, __builtins__=builtins, __file__=path, __cached__=None)
    return main


def _become_main(script: list[str], workspace: str) -> dict[str, object]:
    main = sys.modules["__main__"] = _new_main(script[0])
    sys.argv = list(script)
    sys.path[0] = workspace
    chart_hook.install()
    chart_hook.capture_into(workspace)
    return vars(main)


def _compile(source: bytes, path: str) -> tuple[CodeType, CodeType | None]:
    """Split off a last line that is an expression. Both parts compile before either runs."""
    try:
        tree = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, _ast.Module)
        last = tree.body[-1] if tree.body else None
        if not isinstance(last, _ast.Expr):
            return compile(tree, path, "exec", dont_inherit=True), None
        tree.body.pop()
        body = compile(tree, path, "exec", dont_inherit=True)
        flags = body.co_flags & _FUTURE_FLAGS
        return body, compile(_ast.Expression(last.value), path, "eval", flags, dont_inherit=True)
    except RecursionError:
        # The compiler takes deeper nesting from text than from a tree.
        pass
    return compile(source, path, "exec", dont_inherit=True), None


def _print_uncaught(error: BaseException) -> None:
    _hide_our_frames(error, set())
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, error.__traceback__
    try:
        sys.excepthook(type(error), error, error.__traceback__)
    except Exception as failure:
        _hide_our_frames(failure, set())
        print("Error in sys.excepthook:", file=sys.stderr)
        sys.__excepthook__(type(failure), failure, failure.__traceback__)
        print("\nOriginal exception was:", file=sys.stderr)
        sys.__excepthook__(type(error), error, error.__traceback__)


def _hide_our_frames(error: BaseException | None, seen: set[int]) -> None:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    entries = []
    entry = error.__traceback__
    while entry:
        if entry.tb_frame.f_globals.get("__package__") != __package__:
            entries.append(entry)
        entry = entry.tb_next
    following = None
    for entry in reversed(entries):
        entry.tb_next, following = following, entry
    error.__traceback__ = following
    if len(seen) < 100:
        _hide_our_frames(error.__cause__, seen)
        _hide_our_frames(error.__context__, seen)
