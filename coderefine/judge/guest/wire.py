"""Runs each request in a fork, and relays what the fork says to the host.

The host reads lines. `=` starts one that a fork wrote; `!` starts the server's own last word on
the request. Judged code runs only in forks, which never hold the host's pipe.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import time
import traceback
from typing import Any, Callable

Request = dict[str, Any]
Send = Callable[[Any], None]
Operation = Callable[[Request, Send], None]

MAX_LINE = 48 << 20

# Kept here because tests patch these modules.
dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
loads = json.JSONDecoder().decode
_fork, _read, _write, _exit, _setitimer = os.fork, os.read, os.write, os._exit, signal.setitimer
_clock = time.monotonic

private_fds: list[int] = []  # the servers' pipes; the first leads to the host
_ending: list[int] = []


def write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[_write(fd, view) :]


def close_all(fds: list[int]) -> None:
    for fd in fds:
        with contextlib.suppress(OSError):
            os.close(fd)


def limit_cpu(seconds: float) -> None:
    """Die after this much more processor time. Unlike a handler, this stops C code too."""
    _setitimer(signal.ITIMER_VIRTUAL, seconds)


def finish(status: str) -> None:
    write_all(private_fds[0], b"!" + status.encode() + b"\n")


class Fork:
    """A child that waits for one request. Made ahead of time, it spares the host that wait."""

    def __init__(self, operations: dict[str, Operation], busy: Fork | None = None) -> None:
        """`busy` is a fork still at work, whose pipe this one must not hold."""
        asked, self._asking = os.pipe()
        self._reader, writer = os.pipe()
        self._pid = _fork()
        if not self._pid:
            close_all([self._asking, self._reader, *([busy._reader] if busy else [])])
            _child(operations, asked, writer)
        close_all([asked, writer])

    def start(self, line: bytes) -> None:
        """`line` is the seconds of silence to bear, a space, and the request."""
        patience, _, body = line.partition(b" ")
        with contextlib.suppress(BrokenPipeError):
            write_all(self._asking, body)
        os.close(self._asking)
        self._patience = float(patience)

    def relay(self) -> None:
        status = _relay(self._reader, self._patience)
        os.close(self._reader)
        with contextlib.suppress(OSError):
            os.kill(self._pid, signal.SIGKILL)
        if status == "done":  # nobody need wait for its memory to be freed
            _ending[:] = [pid for pid in (*_ending, self._pid) if not _reaped(pid)]
        else:
            _, code = os.waitpid(self._pid, 0)
            if os.WIFSIGNALED(code) and os.WTERMSIG(code) == signal.SIGVTALRM:
                status = "hung"
        finish(status)


def _reaped(pid: int) -> bool:
    try:
        return bool(os.waitpid(pid, os.WNOHANG)[0])
    except ChildProcessError:  # a site inherits the root's list
        return True


def _child(operations: dict[str, Operation], asked: int, fd: int) -> None:
    token, me = b"", os.getpid()

    def send(message: Any) -> None:
        # A test may fork; its children must not speak for it.
        if os.getpid() == me:
            write_all(fd, token + dumps(message).encode() + b"\n")

    try:
        signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
        os.dup2(1, 2)
        request = loads(b"".join(iter(lambda: _read(asked, 1 << 16), b"")).decode())
        token = request.pop("token").encode()
        close_all([asked] if request.get("parks") else [asked, *private_fds])
        request["fd"] = fd
        operations[request["op"]](request, send)
        if os.getpid() == me:
            write_all(fd, b"\n")
            os.close(fd)
    except MemoryError:
        send({"fault": "MemoryError"})
    except BaseException:
        send({"fault": traceback.format_exc()[-3000:]})
    finally:
        _exit(0)


def _relay(reader: int, patience: float) -> str:
    """Pass whole lines on until an empty one, which means that the work is done."""
    pending, ready = bytearray(), bytearray()
    poll, closing = select.poll(), select.poll()
    poll.register(reader, select.POLLIN)
    closing.register(reader, select.POLLHUP)
    status, sent = None, _clock()
    while status is None:
        chunk = _read(reader, 1 << 16) if poll.poll(patience * 1000) else None
        pending += chunk or b""
        if not chunk or len(pending) > MAX_LINE:
            status = "hung" if chunk is None else "flooded" if chunk else "died"
        elif b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            ready += b"".join(b"=" + line + b"\n" for line in lines if line)
            status = None if all(lines) else "done"
        # In bulk, since waking the host for each line costs more than most calls do.
        if status or len(ready) > 1 << 16 or _clock() - sent > 1:
            write_all(private_fds[0], bytes(ready))
            ready, sent = bytearray(), _clock()
        if chunk and not status and len(chunk) < 1 << 15:
            closing.poll(3)  # let lines gather, or each would interrupt the fork that wrote it
    return status
