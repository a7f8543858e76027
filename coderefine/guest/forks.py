"""Runs each request in a fork, and relays what the fork says to the host.

The host reads lines. `=` starts one that a fork wrote; `!` starts the server's own last word on
the request. Inputs run only in forks, which never hold the host's pipe.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
import traceback
from typing import Any, Callable

from ..wire import codec
from ..wire.messages import Fault

Send = Callable[[Any], None]
Operation = Callable[[Any, Send], None]

MAX_LINE = 48 << 20
_CHUNK = 1 << 16

# Kept here because tests patch these modules.
_fork, _read, _write, _exit, _setitimer = os.fork, os.read, os.write, os._exit, signal.setitimer
_clock, _getpid, _kill, _waitpid = time.monotonic, os.getpid, os.kill, os.waitpid

private_fds: list[int] = []  # the server's pipes
# For state that forking does not copy, such as a server's.
before_fork: list[Callable[[], None]] = []
in_fork: list[Callable[[], None]] = []
_to_host: list[int] = []
_speaker: list[int] = []  # a test may fork; its children must not speak for it
_ending: list[int] = []


def take_over_pipes() -> Any:
    """Returns the host's requests. Whatever else reads or prints finds nothing there."""
    requests = os.fdopen(os.dup(0), "rb")
    _to_host.append(os.dup(1))
    private_fds.extend([*_to_host, requests.fileno()])
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    return requests


def _write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[_write(fd, view) :]


def tell_host(data: bytes) -> None:
    for fd in _to_host:
        _write_all(fd, data)


def _close_all(fds: list[int]) -> None:
    for fd in fds:
        with contextlib.suppress(OSError):
            os.close(fd)


def limit_cpu(seconds: float) -> None:
    """Die after this much more processor time. Unlike a handler, this stops C code too."""
    _setitimer(signal.ITIMER_VIRTUAL, seconds)


def _how_it_ended(pid: int, status: str) -> str:
    _, code = _waitpid(pid, 0)
    is_limit = os.WIFSIGNALED(code) and os.WTERMSIG(code) == signal.SIGVTALRM
    return "hung" if is_limit else status


def _prepared_fork() -> int:
    for hook in before_fork:
        hook()
    return _fork()


def answer(operation: Operation, request: Any, token: bytes, patience: float) -> None:
    """`patience` is the longest silence to bear, in seconds."""
    reader, writer = os.pipe()
    pid = _prepared_fork()
    if not pid:
        _close_all([reader, *private_fds])
        _child(operation, request, token, writer)
    os.close(writer)
    status = _relay(reader, patience)
    os.close(reader)
    with contextlib.suppress(OSError):
        _kill(pid, signal.SIGKILL)
    if status == "done":  # nobody need wait for its memory to be freed
        _ending[:] = [each for each in (*_ending, pid) if not _is_reaped(each)]
    else:
        status = _how_it_ended(pid, status)
    tell_host(b"!" + status.encode() + b"\n")


def _is_reaped(pid: int) -> bool:
    try:
        ended, _ = _waitpid(pid, os.WNOHANG)
    except ChildProcessError:
        return True
    return bool(ended)


def _child(operation: Operation, request: Any, token: bytes, fd: int) -> None:
    _speaker[:] = [_getpid()]

    def send(message: Any) -> None:
        if _getpid() in _speaker:
            _write_all(fd, token + codec.encode(message).encode() + b"\n")

    try:
        signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
        os.dup2(1, 2)
        _guarded(lambda: operation(request, send), send)
        if _getpid() in _speaker:
            _write_all(fd, b"\n")
    finally:
        _exit(0)


def _guarded(work: Callable[[], None], send: Send) -> None:
    try:
        for hook in in_fork:
            hook()
        work()
    except BaseException:
        send(Fault(traceback.format_exc()[-3000:]))


def aside(
    work: Callable[[Callable[[], None]], None], send: Send, patience: float
) -> tuple[int, str]:
    """Do work in a further fork, which calls its argument after each piece.

    Returns the count of pieces done, and "done", "hung" or "died".
    """
    reader, writer = os.pipe()
    pid = _prepared_fork()
    if not pid:
        try:
            _speaker[:] = [_getpid()]
            os.close(reader)
            _guarded(lambda: work(lambda: _write_all(writer, b".")), send)
            if _getpid() in _speaker:
                _write_all(writer, b"!")
        finally:
            _exit(0)
    os.close(writer)
    poll, said = select.poll(), b""
    poll.register(reader, select.POLLIN)
    status = ""
    while not status:
        chunk = _read(reader, _CHUNK) if poll.poll(patience * 1000) else None
        said += chunk or b""
        status = "hung" if chunk is None else "done" if b"!" in said else "" if chunk else "died"
    os.close(reader)
    _kill(pid, signal.SIGKILL)
    return said.count(b"."), _how_it_ended(pid, status)


def _relay(reader: int, patience: float) -> str:
    """Pass whole lines on until an empty one, which means that the work is done."""
    pending, ready = bytearray(), bytearray()
    poll, closing = select.poll(), select.poll()
    poll.register(reader, select.POLLIN)
    closing.register(reader, select.POLLHUP)
    status, sent = None, _clock()
    while status is None:
        chunk = _read(reader, _CHUNK) if poll.poll(patience * 1000) else None
        pending += chunk or b""
        if not chunk or len(pending) > MAX_LINE:
            status = "hung" if chunk is None else "flooded" if chunk else "died"
        elif b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            ready += b"".join(b"=" + line + b"\n" for line in lines if line)
            status = None if all(lines) else "done"
        # In bulk, since waking the host for each line costs more than most calls do.
        if status or len(ready) > _CHUNK or _clock() - sent > 1:
            tell_host(bytes(ready))
            ready, sent = bytearray(), _clock()
        if chunk and not status and len(chunk) < _CHUNK // 2:
            closing.poll(3)  # let lines gather, or each would interrupt the fork that wrote it
    return status
