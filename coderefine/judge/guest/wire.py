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


def run_forked(operation: Operation, request: Request) -> None:
    reader, writer = os.pipe()
    child = _fork()
    if not child:
        os.close(reader)
        _child(operation, request, writer)
    os.close(writer)
    status = _relay(reader, request["patience"])
    os.close(reader)
    with contextlib.suppress(OSError):
        os.kill(child, signal.SIGKILL)
    _, code = os.waitpid(child, 0)
    if os.WIFSIGNALED(code) and os.WTERMSIG(code) == signal.SIGVTALRM:
        status = "hung"
    finish(status)


def _child(operation: Operation, request: Request, fd: int) -> None:
    token = request.pop("token").encode()
    me = os.getpid()

    def send(message: Any) -> None:
        # A test may fork; its children must not speak for it.
        if os.getpid() == me:
            write_all(fd, token + dumps(message).encode() + b"\n")

    try:
        if not request.get("parks"):
            close_all(private_fds)
        request["fd"] = fd
        signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
        os.dup2(1, 2)
        operation(request, send)
        if os.getpid() == me:
            write_all(fd, b"\n")
    except MemoryError:
        send({"fault": "MemoryError"})
    except BaseException:
        send({"fault": traceback.format_exc()[-3000:]})
    finally:
        _exit(0)


def _relay(reader: int, patience: float) -> str:
    """Pass whole lines on until an empty one, which means that the work is done."""
    pending, ready = bytearray(), bytearray()
    poll = select.poll()
    poll.register(reader, select.POLLIN)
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
    return status
