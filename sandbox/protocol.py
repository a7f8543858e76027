"""What every back end offers. A path means the same inside the sandbox as outside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

KILLED = -9  # a status
FLOODED = "sandbox: killed for writing too much output"


class SandboxError(Exception):
    """The sandbox cannot be had, or was lost. The message gives the cause and the fix."""

    def __init__(self, message: str, obstacle: str | None = None) -> None:
        super().__init__(message)
        self.obstacle = obstacle  # the cause alone, for use inside another sentence


class Overflow(Exception):
    """The guest wrote more than its limit, and was killed."""


@dataclass(frozen=True)
class Limits:
    memory_bytes: int = 4 << 30
    processes: int = 256
    file_bytes: int = 256 << 20
    disk_bytes: int = 2 << 30  # growth of the scratch folder
    line_bytes: int = 64 << 20  # output that the host has not read yet


@dataclass(frozen=True)
class Policy:
    scratch: Path  # the only place that the guest can write
    readable: Sequence[Path] = ()  # beside the system's own libraries and programs
    limits: Limits = field(default_factory=Limits)
    # Commands share one network and do not appear to be root. Natively each otherwise has its own.
    services: bool = False


@dataclass(frozen=True)
class Completed:
    status: int  # minus the signal, if one ended it
    stdout: bytes
    stderr: str  # the last few kilobytes
    timed_out: bool


class Process(Protocol):
    """A running command and all its descendants."""

    def send(self, data: bytes, timeout: float) -> None:
        """Write to its stdin. Raises TimeoutError, or EOFError if it has ended."""

    def read_line(self, timeout: float) -> bytes:
        """One line of its stdout, with its newline unless it is an unfinished last one.

        Raises TimeoutError, Overflow, or EOFError once it has ended.
        """

    def close_input(self) -> None:
        """Close its stdin, after whatever was sent."""

    def wait(self, timeout: float) -> int:
        """Its exit status, or minus the signal that ended it. Raises TimeoutError."""

    def stderr(self) -> str:
        """The last few kilobytes that it wrote there."""

    def kill(self) -> None:
        """End the whole tree and wait for it. Safe to call twice, and from any thread."""


class Sandbox(Protocol):
    name: str
    loopback: bool  # whether commands can start servers and call them

    def spawn(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], *, service: bool = False
    ) -> Process:
        """Start a command that sees no environment but `env`.

        A `service` is also given what a database server needs, and under Docker the image's PATH.
        """

    def close(self) -> None:
        """Kill whatever still runs, and release everything."""
