"""Links to wardens that this process starts itself."""

import atexit
import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from .session import WARDEN_ARGUMENTS, warden_code

_PATIENCE = 10  # seconds for a warden to end


class _Streams(NamedTuple):
    """Descriptors, at either end of a warden's three pipes."""

    input: int
    output: int
    errors: int


class _Interpreter:
    """It is the warden, or forks several: its start costs more than all that they do."""

    def __init__(self, links: list[_Streams]) -> None:
        first, *others = links
        code = warden_code(is_sent=False, links=[(0, 1, 2), *others] if others else ())
        # A session of its own lets the warden outlive whatever kills ours, and clean up.
        self._process = subprocess.Popen(
            [sys.executable, *WARDEN_ARGUMENTS, code],
            stdin=first.input,
            stdout=first.output,
            stderr=first.errors,
            pass_fds=[descriptor for each in others for descriptor in each],
            cwd="/",
            env={key: os.environ[key] for key in ("LD_LIBRARY_PATH",) if key in os.environ},
            start_new_session=True,
        )
        self.in_use: set[Child] = set()

    def kill(self) -> None:
        """With all of its wardens, since the loss of one sandbox ends the run."""
        if self._process.returncode is None:  # or its number may be another's by now
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def release(self, child: "Child") -> None:
        self.in_use.discard(child)
        if not self.in_use:
            self._process.wait()


class Child:
    """A link to a warden over its standard streams."""

    def __init__(self, interpreter: _Interpreter, streams: _Streams) -> None:
        self.name = ""
        self._interpreter = interpreter
        self._input, self._output, self._errors = (
            open(descriptor, mode, buffering=0)  # noqa: SIM115
            for descriptor, mode in zip(streams, ("wb", "rb", "rb"), strict=True)
        )
        interpreter.in_use.add(self)

    def read(self) -> bytes:
        return self._output.read(1 << 18) or b""

    def write(self, data: bytes) -> None:
        view = memoryview(data)
        while view:
            view = view[self._input.write(view) :]

    def before_spawn(self) -> None:
        pass

    def lost(self, groups: Iterable[int]) -> str:
        for group in groups:
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        self._interpreter.kill()
        words = self._errors.read(1 << 16).decode(errors="replace").strip().splitlines()
        cause = words[-1] if words else "its supervising process was killed"
        return f"The {self.name} sandbox stopped ({cause}); try again, or use --sandbox docker."

    def close(self) -> None:
        self._input.close()
        ending = select.poll()
        ending.register(self._errors, select.POLLHUP)
        if not ending.poll(1000 * _PATIENCE):
            self._interpreter.kill()
        self._interpreter.release(self)
        self._output.close()
        self._errors.close()


_spares: list[Child] = []


def start_spares(count: int) -> None:
    """Wardens that get ready now, for sandboxes that will be opened soon."""
    _spares.extend(_start(count))


def started(name: str) -> Child:
    """`name` is its sandbox's."""
    try:
        child = _spares.pop()
    except IndexError:
        (child,) = _start(1)
    child.name = name
    return child


def _start(count: int) -> list[Child]:
    with ExitStack() as theirs, ExitStack() as ours:
        near, far = [], []
        for _ in range(count):
            (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = (
                os.pipe() for _ in _Streams._fields
            )
            near.append(_Streams(to_stdin, from_stdout, from_stderr))
            far.append(_Streams(stdin, stdout, stderr))
        for stack, ends in ((ours, near), (theirs, far)):
            for descriptor in (each for streams in ends for each in streams):
                stack.callback(os.close, descriptor)
        interpreter = _Interpreter(far)
        ours.pop_all()
        return [Child(interpreter, each) for each in near]


@atexit.register
def _dismiss_spares() -> None:
    while _spares:
        _spares.pop().close()
