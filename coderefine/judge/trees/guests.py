"""The host's end of one guest process. Nothing that a guest says is trusted to be well formed."""

import secrets
import signal
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from coderefine.errors import CoderefineError
from coderefine.judge.trees.workspace import Workspace, sandbox_errors
from coderefine.sandbox import Overflow
from coderefine.wire import codec, observation
from coderefine.wire.messages import Fault, Observe, Setup

MAX_REPLY_BYTES = 256 << 20
MAX_SECONDS = 3600  # for one request, however talkative
DONE, FAULT = "done", "fault"
_SILENT = "it stopped answering"

T = TypeVar("T")


class GuestLost(Exception):
    """The guest's own server is gone, as when judged code kills its parent."""


@dataclass
class Reply:
    messages: list[object] = field(default_factory=list)
    status: str = DONE  # or: hung, died, flooded, forged, fault
    fault: str = ""

    def all(self, kind: type[T]) -> list[T]:
        return [each for each in self.messages if type(each) is kind]

    def first(self, kind: type[T]) -> T | None:
        return next(iter(self.all(kind)), None)

    @property
    def trouble(self) -> str:
        """In a few words, if it did not finish."""
        *_, last = ["", *self.fault.strip().splitlines()]
        return "" if self.status == DONE else last or f"it {self.status}"


class Pending:
    """A request under way, so that two guests can work at once."""

    def __init__(self, guest: "Guest | None", patience: float, reply: Reply | None = None) -> None:
        # Judged code can write to its fork's pipe, but is not told the word that starts a message.
        self.token, self.patience = secrets.token_hex(8), patience
        self._guest = guest
        self.reply = reply
        self.kind: type | None = None  # of the request

    def result(self) -> Reply:
        while self.reply is None:
            assert self._guest
            self._guest.collect_next()
        return self.reply


class Guest:
    def __init__(
        self, workspace: Workspace, setup: Setup, seed: int, *, for_tests: bool = False
    ) -> None:
        self._workspace = workspace
        self._process = workspace.spawn_guest(seed, for_tests=for_tests)
        self._has_answered = False
        self._pending: deque[Pending] = deque()
        self._send(codec.encode(setup))

    @property
    def is_busy(self) -> bool:
        return bool(self._pending)

    @property
    def is_observing(self) -> bool:
        return any(each.kind is Observe for each in self._pending)

    def dismiss(self) -> None:
        self._process.close_input()

    def close(self) -> None:
        self._process.kill()

    def ask(self, request: object, patience: float) -> Reply:
        """`patience` is the longest silence to bear, in seconds."""
        return self.start(request, patience).result()

    def start(self, request: object, patience: float) -> Pending:
        pending = Pending(self, patience)
        pending.kind = type(request)
        self._send(f"{pending.token} {patience} {codec.encode(request)}")
        self._pending.append(pending)
        return pending

    def _send(self, line: str) -> None:
        try:
            with sandbox_errors():
                self._process.send(line.encode() + b"\n", 120)
        except (EOFError, TimeoutError):
            raise self._lost(_SILENT) from None

    def collect_next(self) -> None:
        pending = next(iter(self._pending))
        reply, size, deadline = Reply(), 0, time.monotonic() + MAX_SECONDS
        while size < MAX_REPLY_BYTES and time.monotonic() < deadline:
            try:
                with sandbox_errors():
                    line = self._process.read_line(pending.patience + 60)
            except (EOFError, TimeoutError, Overflow):
                break
            self._has_answered, size = True, size + len(line)
            if line.startswith(b"!"):
                if reply.status == DONE:
                    reply.status = line.removeprefix(b"!").strip().decode("ascii", "replace")
                self._pending.popleft().reply = reply
                return
            self._read(line, f"={pending.token}", reply)
        is_flood = size >= MAX_REPLY_BYTES
        raise self._lost(f"its reply passed {size >> 20} MB" if is_flood else _SILENT)

    @staticmethod
    def _read(line: bytes, prefix: str, reply: Reply) -> None:
        message, text = None, line.decode("utf-8", "replace")
        with suppress(ValueError):
            message = text.startswith(prefix) and codec.decode(text.removeprefix(prefix))
        if type(message) is Fault:
            reply.status, reply.fault = FAULT, message.text
        elif not isinstance(message, tuple):
            reply.status = observation.FORGED
        elif reply.status == DONE:
            reply.messages.append(message)

    def _lost(self, how: str) -> Exception:
        with suppress(TimeoutError, CoderefineError), sandbox_errors():
            status = self._process.wait(0.2)
            how = f"it ended with status {status}"
            with suppress(ValueError):
                how = f"it was ended by {signal.Signals(-status).name}"
        self._process.kill()
        *_, said = [how, *self._process.stderr().strip().splitlines()]
        if self._has_answered:
            return GuestLost(said[:200])
        return CoderefineError(
            f"{self._workspace.python} did not start in the sandbox ({said[:200]}); give --python "
            "a working Python 3.9 or later."
        )
