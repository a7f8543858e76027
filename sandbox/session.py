"""The host's side of a warden. All back ends share it, and differ only in their link."""

import dataclasses
import itertools
import json
import os
import queue
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from .protocol import FLOODED, KILLED, Overflow, Policy, Process, SandboxError
from .warden import MODULES, frames, watch

# In a container the warden's source travels over the link, so that an image needs nothing of ours.
_BOOT = """\
import json, os, sys  # the sandbox's warden
start = json.loads(sys.argv[1] if sys.argv[1:] else sys.stdin.buffer.readline())
for name, source in start["modules"]:
    module = sys.modules[name] = type(sys)(name)
    module.__package__, module.__path__ = "warden", start["path"]
    exec(compile(source, name, "exec"), vars(module))
from warden.server import fork_for, serve
if start["links"]:
    fork_for(start["links"])
serve(json.loads(sys.stdin.buffer.readline()))
os._exit(0)  # the host waits for this, and nothing is left to tidy
"""
WARDEN_ARGUMENTS = ("-I", "-S", "-X", "utf8", "-c", _BOOT)

_PATIENCE = 60.0  # seconds for the warden to answer
_STDERR_BYTES = 8 << 10
_WINDOW_BYTES = 16 << 20  # input that may be on its way before `send` waits for it to be read


def warden_code(*, is_sent: bool, links: Sequence[Sequence[int]] = ()) -> str:
    """Where a warden finds its modules: the first line on its link, or else its argument.

    With `links`, each of those sets of standard streams gets a warden of its own.
    """
    folder = Path(frames.__file__).parent
    sent = [(f"warden.{x}", (folder / f"{x}.py").read_text()) for x in MODULES if is_sent]
    path = [str(folder)] * (not is_sent)
    return json.dumps({"modules": [("warden", ""), *sent], "path": path, "links": links})


def unlock_folders(scratch: Path) -> None:
    """Give back the permissions that a command took from folders, so that they can be deleted."""
    for _ in watch.walk(os.fspath(scratch)):
        pass


class Link(Protocol):
    """A byte stream to a warden."""

    def read(self) -> bytes:
        """Block for some bytes; none at the end."""

    def write(self, data: bytes) -> None: ...

    def before_spawn(self) -> None:
        """Make the scratch folder ready for a new command."""

    def lost(self, groups: Iterable[int]) -> str:
        """The warden went away, leaving these process groups. End them, and say what happened."""

    def close(self) -> None: ...


class Session:
    """A `Sandbox`. One thread writes to the link, so that Ctrl-C cannot tear a frame; one reads."""

    def __init__(self, name: str, link: Link, policy: Policy, settings: dict[str, Any]) -> None:
        self.name = name
        self.policy = policy
        self.loopback = False
        self.failure: str | None = None
        self._link = link
        self._jobs: dict[int, _Job] = {}
        self._numbers = itertools.count(1)
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._ready = threading.Event()
        self._obstacle: str | None = None
        self._closed = False
        self._writer = threading.Thread(target=self._write, name="sandbox writer", daemon=True)
        self._reader = threading.Thread(target=self._read, name="sandbox reader", daemon=True)
        self._writer.start()
        self._reader.start()
        try:
            self._start(settings)
        except BaseException:
            self.close()
            raise

    def _start(self, settings: dict[str, Any]) -> None:
        code = [warden_code(is_sent=True)] if settings["mode"] == "docker" else []
        settings = {
            "scratch": os.path.abspath(self.policy.scratch),
            "limits": dataclasses.asdict(self.policy.limits),
            "services": self.policy.services,
            **settings,
        }
        self._outbox.put("\n".join([*code, json.dumps(settings), ""]).encode())
        if not self._ready.wait(_PATIENCE):
            self._obstacle = "it did not answer"
        if self._obstacle:
            raise SandboxError(
                f"The {self.name} sandbox cannot start ({self._obstacle}); try another --sandbox.",
                self._obstacle,
            )
        if self.failure:
            raise SandboxError(self.failure, "its supervising process ended as it started")

    def check(self) -> None:
        if self.failure:
            raise SandboxError(self.failure)

    def post(self, kind: int, number: int, payload: bytes = b"") -> None:
        self._outbox.put(frames.pack(kind, number, payload))

    def spawn(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], *, service: bool = False
    ) -> Process:
        if self._closed:
            raise SandboxError("The sandbox has been closed; open another.")
        request = {"argv": list(map(os.fspath, argv)), "cwd": os.fspath(cwd), "env": dict(env)}
        payload = json.dumps({**request, "service": service}).encode()
        if len(payload) > frames.MAX_PAYLOAD:
            raise SandboxError("A command line is too long for the sandbox; name fewer files.")
        self._link.before_spawn()
        job = _Job(self, next(self._numbers))
        self._jobs[job.number] = job
        self.check()  # after the job is listed, so that a failure cannot miss it
        self.post(frames.SPAWN, job.number, payload)
        return job

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # A warden that is still starting may miss the request; closing the link ends that one.
        is_listening = self._ready.is_set()
        self.post(frames.QUIT, 0)
        self._outbox.put(None)
        self._writer.join(10)
        if is_listening:
            self._reader.join(10)
        self._link.close()
        unlock_folders(self.policy.scratch)

    def _write(self) -> None:
        with suppress(OSError, ValueError):  # the reader reports a broken link
            while (data := self._outbox.get()) is not None:
                self._link.write(data)

    def _read(self) -> None:
        reader = frames.Reader()
        try:
            with suppress(OSError, ValueError):  # a broken link, or a frame that makes no sense
                while data := self._link.read():
                    for frame in reader.feed(data):
                        self._receive(*frame)
            if not self._closed:
                groups = [job.group for job in list(self._jobs.values()) if job.group]
                self.failure = self._link.lost(groups)
        finally:
            self._ready.set()
            while self._jobs:
                self._jobs.popitem()[1].receive(frames.EXIT, b"%d" % KILLED)

    def _receive(self, kind: int, number: int, payload: bytes) -> None:
        if kind == frames.READY:
            self.loopback = json.loads(payload)["loopback"]
            self._ready.set()
        elif kind == frames.UNAVAILABLE:
            self._obstacle = payload.decode(errors="replace")
            self._ready.set()
        elif job := self._jobs.get(number):
            job.receive(kind, payload)
            if kind == frames.EXIT:
                del self._jobs[number]


class _Job:
    """A `Process`."""

    def __init__(self, session: Session, number: int) -> None:
        self.number = number
        self.group: int | None = None
        self._session = session
        self._changed = threading.Condition()
        self._stdout = bytearray()
        self._line_end = 0  # just past the last newline in `_stdout`
        self._stderr = b""
        self._status: int | None = None
        self._overflowed = False
        self._in_flight = 0

    def receive(self, kind: int, payload: bytes) -> None:
        with self._changed:
            if kind == frames.STDOUT:
                self._take_output(payload)
            elif kind == frames.STDERR:
                self._stderr = (self._stderr + payload)[-_STDERR_BYTES:]
            elif kind == frames.STARTED:
                self.group = int(payload)
            elif kind == frames.DRAINED:
                self._in_flight = 0
            elif kind == frames.EXIT:
                self._status = int(payload)
            self._changed.notify_all()

    def _take_output(self, data: bytes) -> None:
        if self._overflowed:
            return
        if len(self._stdout) + len(data) > self._session.policy.limits.line_bytes:
            self._overflowed = True
            self._session.post(frames.KILL, self.number)
            return
        if (newline := data.rfind(b"\n")) >= 0:
            self._line_end = len(self._stdout) + newline + 1
        self._stdout += data

    def send(self, data: bytes, timeout: float) -> None:
        with self._changed:
            if self._status is None:
                for start in range(0, len(data), frames.MAX_PAYLOAD):
                    chunk = data[start : start + frames.MAX_PAYLOAD]
                    self._session.post(frames.STDIN, self.number, chunk)
                self._in_flight += len(data)
                if self._in_flight <= _WINDOW_BYTES:
                    return
                self._session.post(frames.DRAIN, self.number)
                if not self._changed.wait_for(lambda: self._ended or not self._in_flight, timeout):
                    raise TimeoutError("the command is not reading its input")
                if not self._in_flight:
                    return
        self._session.check()
        raise EOFError("the command has ended")

    @property
    def _ended(self) -> bool:
        return self._status is not None

    def close_input(self) -> None:
        self._session.post(frames.CLOSE, self.number)

    def read_line(self, timeout: float) -> bytes:
        with self._changed:
            if not self._changed.wait_for(
                lambda: self._line_end or self._ended or self._overflowed, timeout
            ):
                raise TimeoutError("the command wrote no line in time")
            if self._line_end:
                size = self._stdout.index(b"\n") + 1
                self._line_end -= size
            elif self._overflowed:
                raise Overflow("the command wrote too much output")
            else:
                self._session.check()
                size = len(self._stdout)
                if not size:
                    raise EOFError("the command has ended")
            line = bytes(self._stdout[:size])
            del self._stdout[:size]
            return line

    def wait(self, timeout: float) -> int:
        with self._changed:
            self._changed.wait_for(lambda: self._ended, timeout)
            self._session.check()
            if self._status is None:
                raise TimeoutError("the command is still running")
            return KILLED if self._overflowed else self._status

    def stderr(self) -> str:
        note = f"\n{FLOODED}" if self._overflowed else ""
        return self._stderr.decode(errors="replace") + note

    def kill(self) -> None:
        with self._changed:
            if not self._ended:
                self._session.post(frames.KILL, self.number)
            if not self._changed.wait_for(lambda: self._ended, _PATIENCE):
                self._status = KILLED
                self._session.failure = "The sandbox has stopped answering; try again."
