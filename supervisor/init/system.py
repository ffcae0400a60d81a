"""What init needs of an operating system. Only the type checker imports this."""

from typing import Protocol

from .channel import Channel, Fields
from .lasting import Lasting
from .watch import Watch
from .workspace import Workspace


class System(Protocol):
    # The workspace, and the folder with the program and its inputs, as init sees them.
    workspace: str
    directory: str
    # Descriptors on which the kernel asks init something during a step. Each goes to `answer` when it is readable.
    questions: list[int]
    # How often init measures the folders during a step.
    sample_seconds: float

    def rehearse(self) -> None:
        """Make calls like those of a step, which change nothing. See `Init.rehearse`."""

    def connect(self) -> None:
        """Called once, before the first order is read. From then on no step can reach init."""

    def mount(self, order: Fields) -> int | None:
        """Make an order's mounts. If the workspace became an overlay, return a descriptor of its upper layer."""

    def new_stdin(self) -> int:
        """An empty file with no name."""

    def confine(self) -> None:
        """Runs in a step's process, whose descriptors are in place, before it reads its job."""

    def confirm(self, pid: int) -> None:
        """Raise unless the kernel agrees that this new process is confined."""

    def release(self, pid: int, stdin: int, order: Fields) -> None:
        """The last things to do before a step's process gets its job."""

    def is_as_new(self) -> bool:
        """Whether it is certain that the steps so far have left nothing behind."""

    def make_lasting(self, channel: Channel, watch: Watch) -> Lasting:
        """Raise if this system cannot freeze a sandbox."""

    def answer(self, question: int, workspace: Workspace) -> None: ...

    def measure_folders(self, is_sample: bool = False) -> list[tuple[int, int, bool]]:
        """For each writable folder that the kernel sizes: its bytes, its entries, and whether it is full.

        A sample may repeat a figure that is costly to take.
        """

    def list_processes(self) -> bytes:
        """Fields that describe the steps' processes, where the supervisor cannot find them itself."""

    def kill_all(self) -> None:
        """Send SIGKILL to every process of every step."""

    def wait_for_all(self) -> None:
        """Kill them, and return when all are dead."""

    def close(self) -> None:
        """The supervisor has gone, or init has failed. Leave no process behind."""
