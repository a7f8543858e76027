"""Runs each request in a fork, and relays what the fork says to the host.

The host reads lines. `=` starts one that a fork wrote; `!` starts the server's own last word on
the request. Inputs run only in forks, which never hold the host's pipe.

A new process costs as much as dozens of calls, so a fork may stay for the next request.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import select
import signal
import time
import traceback
from typing import Any, BinaryIO, Callable, NamedTuple

from ..wire import codec
from ..wire.messages import Fault

MAX_LINE = 48 << 20
MUCH = 4 << 20  # several replies may wait for the host, in a buffer that is not endless
_CHUNK = 1 << 16
_GATHERING = 0.003  # seconds for which a fork's lines are left to gather
DONE, STAYING, HUNG, DIED, FLOODED = "done", "staying", "hung", "died", "flooded"
_REPORTS = {b"\1": DONE, b"\2": STAYING, b"": DIED}

# Kept here because tests patch these modules.
_fork, _read, _write, _exit, _setitimer = os.fork, os.read, os.write, os._exit, signal.setitimer
_clock, _getpid, _kill, _waitpid = time.monotonic, os.getpid, os.kill, os.waitpid

Send = Callable[[Any], None]
Operation = Callable[[Any, Send], None]

# For state that forking does not copy, such as a server's.
before_fork: list[Callable[[], None]] = []
in_fork: list[Callable[[], None]] = []
_private_fds: set[int] = set()  # that no child of this process may hold
_ending: list[int] = []
_sent = memoryview(mmap.mmap(-1, 8)).cast("q")


class Order(NamedTuple):
    """A request, as the host sent it."""

    line: bytes
    token: bytes  # starts each message in reply
    patience: float  # the longest silence to bear, in seconds
    request: Any


class _Here:
    """This process's place in the chain from the host."""

    orders: BinaryIO
    order: Order
    pid = 0  # a test may fork; its children must not speak for it
    replies = reports = -1
    pieces: memoryview  # how many it has done, which its parent can read at any time


def take_over_pipes() -> BinaryIO:
    """Returns the host's requests. Whatever else reads or prints finds nothing there."""
    _Here.orders, _Here.replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
    _private_fds.update([_Here.replies, _Here.orders.fileno()])
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    return _Here.orders


def read_order() -> Order | None:
    line = _Here.orders.readline()
    if not line:
        return None
    _sent[0] = 0
    token, patience, body = line.split(b" ", 2)
    _Here.order = Order(line, token, float(patience), codec.decode(body.decode(), trusted=True))
    return _Here.order


def next_request() -> Any:
    """In a fork: end this reply, and wait for another request of the same kind, or for None."""
    _report(STAYING)
    order = read_order()
    return order and order.request


def count_piece() -> None:
    _Here.pieces[0] += 1


def has_said_much() -> bool:
    """In reply to the request at hand, counting all forks."""
    (count,) = _sent
    return count > MUCH


def _write_all(fd: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[_write(fd, view) :]


def tell_host(data: bytes) -> None:
    _write_all(_Here.replies, data)


def send(message: Any) -> None:
    """From a fork."""
    if _getpid() == _Here.pid:
        line = _Here.order.token + codec.encode(message).encode() + b"\n"
        _sent[0] += len(line)
        _write_all(_Here.replies, line)


def _report(status: str) -> None:
    if _getpid() != _Here.pid:
        _exit(0)
    _write(_Here.reports, next(code for code, each in _REPORTS.items() if each == status))


def _close(*fds: int) -> None:
    _private_fds.difference_update(fds)
    for fd in fds:
        with contextlib.suppress(OSError):
            os.close(fd)


def limit_cpu(seconds: float) -> None:
    """Die after this much more processor time. Unlike a handler, this stops C code too."""
    _setitimer(signal.ITIMER_VIRTUAL, seconds)


class Fork:
    def __init__(self, work: Callable[[], None], *, replies: int | None = None) -> None:
        """It replies where this process does, unless given a pipe."""
        (self.reports, reports), (orders, self._orders) = os.pipe(), os.pipe()
        _private_fds.update([self.reports, self._orders])
        self._pieces = memoryview(mmap.mmap(-1, 8)).cast("q")
        for hook in before_fork:
            hook()
        self._pid = _fork()
        if self._pid:
            _close(reports, orders)
            return
        try:
            _close(*_private_fds)
            _private_fds.update([reports, orders])
            # The old reader is kept, or it would close a descriptor that is no longer its own.
            self._held = vars(_Here).get("orders")
            _Here.pid, _Here.reports, _Here.pieces = _getpid(), reports, self._pieces
            _Here.orders = os.fdopen(orders, "rb")
            _Here.replies = _Here.replies if replies is None else replies
            _guarded(work)
            _report(DONE)
        finally:
            _exit(0)

    def pass_on(self) -> None:
        """Give the request at hand to one that stayed."""
        self._pieces[0] = 0
        with contextlib.suppress(BrokenPipeError):  # then it is found to have died
            _write_all(self._orders, _Here.order.line)

    @property
    def pieces(self) -> int:
        (count,) = self._pieces
        return count

    def wait(self, patience: float) -> str:
        """`patience` is for each piece."""
        status, pieces = "", -1
        while not status and pieces != self.pieces:
            pieces, status = self.pieces, self.report(patience)
        return self.settle(status or HUNG)

    def report(self, patience: float) -> str:
        """Empty if there is none in so many seconds."""
        poll = select.poll()
        poll.register(self.reports, select.POLLIN)
        return _REPORTS.get(_read(self.reports, _CHUNK), DIED) if poll.poll(patience * 1000) else ""

    def settle(self, status: str) -> str:
        """End it, unless it stays. Returns how it ended."""
        if status == STAYING:
            return status
        _close(self.reports, self._orders)
        with contextlib.suppress(OSError):
            _kill(self._pid, signal.SIGKILL)
        if status == DONE:  # nobody need wait for its memory to be freed
            _ending[:] = [each for each in (*_ending, self._pid) if not _is_reaped(each)]
            return status
        _, code = _waitpid(self._pid, 0)
        return HUNG if os.WIFSIGNALED(code) and os.WTERMSIG(code) == signal.SIGVTALRM else status


def _is_reaped(pid: int) -> bool:
    try:
        ended, _ = _waitpid(pid, os.WNOHANG)
    except ChildProcessError:
        return True
    return bool(ended)


def _guarded(work: Callable[[], None]) -> None:
    try:
        for hook in in_fork:
            hook()
        work()
    except BaseException:
        send(Fault(traceback.format_exc()[-3000:]))


class Answerer:
    """The server's fork for the request at hand, and perhaps for later ones."""

    def __init__(self, operation: Operation) -> None:
        self._reader, writer = os.pipe()
        _private_fds.add(self._reader)

        def work() -> None:
            signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
            os.dup2(1, 2)
            operation(_Here.order.request, send)

        self.fork = Fork(work, replies=writer)
        os.close(writer)
        os.set_blocking(self._reader, False)

    def finish(self) -> bool:
        """Relay its reply. Returns whether it stays."""
        status = self.fork.settle(self._relay(_Here.order.patience))
        if status != STAYING:
            _close(self._reader)
        tell_host(b"!%s\n" % (DONE if status == STAYING else status).encode())
        return status == STAYING

    def dismiss(self) -> None:
        self.fork.settle(DONE)
        _close(self._reader)

    def _relay(self, patience: float) -> str:
        either = select.poll()
        for fd in (self._reader, self.fork.reports):
            either.register(fd, select.POLLIN)
        pending, ready = bytearray(), bytearray()
        status, sent, chunk = "", _clock(), b""
        while not status or len(chunk) == _CHUNK:
            # Let lines gather, or each would interrupt the fork that wrote it.
            pause = _GATHERING * (len(chunk) < _CHUNK // 2)
            status = status or (self.fork.report(pause) if either.poll(patience * 1000) else HUNG)
            try:
                chunk = _read(self._reader, _CHUNK)
                status = status or ("" if chunk else self.fork.report(1) or DIED)
            except BlockingIOError:
                chunk = b""
            pending += chunk
            if len(pending) > MAX_LINE:
                status = FLOODED
                break
            if b"\n" in chunk:
                *lines, pending = pending.split(b"\n")
                ready += b"".join(b"=" + line + b"\n" for line in lines)
            # In bulk, since waking the host for each line costs more than most calls do.
            if len(ready) > _CHUNK or _clock() - sent > 1:
                tell_host(bytes(ready))
                ready, sent = bytearray(), _clock()
        tell_host(bytes(ready))
        return status
