"""What a caller sends. The names are those of the HTTP API."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict


class Limits(TypedDict, total=False):
    timeout_ms: int
    cpu_ms: int | None
    memory_mb: int
    stack_mb: int | None
    processes: int
    disk_mb: int
    output_bytes: int
    artifact_bytes: int


class Input(TypedDict, total=False):
    name: str
    content: str | bytes
    encoding: Literal["utf8", "base64"]
    path: str
    url: str
    writable: bool


# In a mapping, a Path is a file of this machine, which is sent.
Inputs = Mapping[str, str | bytes | Path] | Sequence[Input]


class Program(TypedDict, total=False):
    command: Sequence[str]
    language: str
    profile: str
    inputs: Inputs
    data: Any
    args: Sequence[str]
    stdin: str
    env: Mapping[str, str]
    cwd: str
    limits: Limits
    compile_limits: Limits
    displays: bool


class RunOptions(Program, total=False):
    # Their arguments come from the program, so check them as any untrusted input.
    functions: Sequence[Callable[..., Any]] | Mapping[str, Callable[..., Any]]


class Case(TypedDict, total=False):
    stdin: str
    args: Sequence[str]
    inputs: Inputs
    expected_stdout: str


class JudgeOptions(Program, total=False):
    compare: Literal["lines", "exact", "tokens"]
    tolerance: float
    stop_on_failure: bool


class SessionOptions(TypedDict, total=False):
    live: bool
    mode: Literal["ask", "accept-edits", "unattended"]
    tools: Sequence[str]
    languages: Sequence[str]
    profiles: Sequence[str]
    budget: Mapping[str, float]
    ttl_s: int
