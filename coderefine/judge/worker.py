"""The host's end of one guest process. Nothing that a guest says is trusted to be well formed."""

import json
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.judge import access
from coderefine.judge.workspace import Workspace, sandbox_errors
from coderefine.sandbox import Overflow
from coderefine.source.target import Target

MAX_REPLY_BYTES = 128 << 20
MAX_SECONDS = 3600  # for one request, however talkative

Message = dict[str, Any]


class WorkerLost(Exception):
    """The guest's own servers are gone, as when judged code kills its parent."""


@dataclass
class Reply:
    messages: list[Message] = field(default_factory=list)
    status: str = "done"  # or: hung, died, flooded, forged, fault
    fault: str = ""

    def first(self, key: str, kind: type) -> Any:
        """The first value of that key and type in any message, or None."""
        return next((m[key] for m in self.messages if isinstance(m.get(key), kind)), None)


class Worker:
    def __init__(self, workspace: Workspace, target: Target | None, hash_seed: int) -> None:
        self._python = workspace.python
        self._process = workspace.spawn_guest(hash_seed)
        self._answered = False
        path = target.file.path if target else ""
        self.paths = access.import_paths(workspace.copy.folder, path)
        setup = {
            "root": str(workspace.root),
            "copy": str(workspace.copy.folder),
            "scratch": str(workspace.scratch),
            "path": path,
            "name": target.name if target else "",
            "first_line": target.first_line if target else 0,
            **self.paths,
        }
        self._send(json.dumps(setup))

    def dismiss(self) -> None:
        self._process.close_input()

    def close(self) -> None:
        self._process.kill()

    def ask(self, op: str, *, site: int | None = None, patience: float, **request: Any) -> Reply:
        """`patience` is the longest silence to bear, in seconds."""
        self.start(op, site=site, patience=patience, **request)
        return self.collect()

    def start(self, op: str, *, site: int | None = None, patience: float, **request: Any) -> None:
        # Judged code can write to its fork's pipe, but is not told the word that starts a message.
        self._token, self._patience = secrets.token_hex(8), patience
        body = json.dumps({"op": op, "token": self._token, **request})
        self._send(f"{'-' if site is None else site} {patience} {body}")

    def _send(self, line: str) -> None:
        try:
            with sandbox_errors():
                self._process.send(line.encode() + b"\n", 120)
        except (EOFError, TimeoutError):
            raise self._lost() from None

    def collect(self) -> Reply:
        reply, size = Reply(), 0
        prefix = b"=" + self._token.encode()
        deadline = time.monotonic() + MAX_SECONDS
        while size < MAX_REPLY_BYTES and time.monotonic() < deadline:
            try:
                with sandbox_errors():
                    line = self._process.read_line(self._patience + 60)
            except (EOFError, TimeoutError, Overflow):
                break
            self._answered = True
            size += len(line)
            if line.startswith(b"!"):
                status = line[1:].strip().decode("ascii", "replace")
                if status == "lost":
                    break
                reply.status = status if reply.status == "done" else reply.status
                return reply
            message = _parsed(line[len(prefix) :]) if line.startswith(prefix) else None
            if message is None:
                reply.status = "forged"
            elif "fault" in message:
                reply.status, reply.fault = "fault", str(message["fault"])
            elif reply.status == "done":
                reply.messages.append(message)
        raise self._lost()

    def _lost(self) -> Exception:
        self._process.kill()
        said = (self._process.stderr().strip().splitlines() or ["it said nothing"])[-1][:200]
        if self._answered:
            return WorkerLost(said)
        return CoderefineError(
            f"{self._python} did not start in the sandbox ({said}); give --python a working "
            "Python 3.9 or later."
        )


def _parsed(data: bytes) -> Message | None:
    try:
        message = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) else None
