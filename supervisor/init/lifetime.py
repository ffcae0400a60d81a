"""The life of a sandbox, from inside: open, put files, steps, changes. It ends when the channel closes.

A step shares init's user, but cannot signal it, read its memory or open its descriptors. Init decides nothing: it does
as the supervisor says, and tells it what the kernel said.
"""

from __future__ import annotations

import os

from . import changes
from .channel import Channel
from .step import Step, listen_for_signals
from .workspace import Workspace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .system import System


def serve(system: System) -> bool:
    """Return only in a step's process, which is confined and waits for its job. Say whether it is the first."""
    channel = Channel()
    try:
        return _obey(channel, system)
    except (EOFError, ConnectionError):
        pass
    except BaseException as error:
        # An OSError's own text would hold file names, which a program may have chosen.
        problem = f"{getattr(error, 'strerror', None) or error}"[:500].replace("\0", "")
        try:
            channel.send(b"type=failed\0problem=%s\0" % problem.encode(errors="replace"))
        except OSError:
            pass
    try:
        system.close()
    finally:
        os._exit(1)


def _obey(channel: Channel, system: System) -> bool:
    workspace = Workspace(system, channel.buffer)
    signals = listen_for_signals()
    step = Step(channel, system, signals)
    if step.fork():
        return True
    system.connect()
    while True:
        order, payload_size = channel.receive()
        kind = order["type"][0]
        answer: bytes | memoryview = b""
        if kind == "open":
            workspace.open(order)
        elif kind == "put":
            workspace.put(order)
        elif kind == "feed":
            channel.forward(payload_size, step.stdin)
        elif kind == "changes":
            answer = changes.list_entries(workspace)
        elif kind == "read":
            answer = changes.read(workspace, order, channel.buffer)
        elif kind == "step":
            step.run(order, payload_size, workspace)
            continue
        elif kind == "fork":
            step = Step(channel, system, signals)
            if step.fork():
                return False
            continue
        elif kind == "stop":
            # The step ended while this was on its way.
            continue
        else:
            raise ValueError(f"init has no order {kind}")
        channel.send(b"type=done\0", answer)
