"""Ends a step that waits for something which nobody is left to do.

Waiting uses no processor time, so the limit on that never would, and each such input would cost
the search several seconds.
"""

from __future__ import annotations

import os
import select
import signal
import socket
import threading
import weakref
from typing import Any

from .effects.effect import notes, when_imported

_GRACE = 0.05  # seconds, for a thread that Python does not know of
_listening: weakref.WeakSet[Any] = weakref.WeakSet()  # sockets that no other process holds


def watch() -> None:
    when_imported("asyncio.selector_events", _watch_loops)
    _watch_sockets()
    condition: Any = threading.Condition  # queues, events, semaphores and futures all wait on one
    wait = condition.wait

    def waiting(self: Any, timeout: float | None = None) -> Any:
        if timeout is not None or not _is_alone():
            return wait(self, timeout)
        return wait(self, _GRACE) or _give_up()

    condition.wait = waiting


def acquire(lock: Any) -> Any:
    """As `lock.acquire()` does. A callback that calls its own caller may find the lock held."""
    return (lock.acquire(True, _GRACE) or _give_up()) if _is_alone() else lock.acquire()


def _watch_sockets() -> None:
    """A variation of a test may leave out the step that starts its server's thread."""
    cls: Any = socket.socket
    listen, receive = cls.listen, cls.recv_into

    def listening(server: Any, *backlog: int) -> None:
        listen(server, *backlog)
        _listening.add(server)

    def receiving(client: Any, *args: Any, **kwargs: Any) -> Any:
        if _listening and _is_alone() and _waits_for_itself(client):
            _give_up()
        return receive(client, *args, **kwargs)

    cls.listen, cls.recv_into = listening, receiving
    os.register_at_fork(before=_listening.clear)


def _waits_for_itself(client: Any) -> bool:
    try:
        addresses = (each.getsockname() for each in _listening if each.fileno() >= 0)
        is_own = client.gettimeout() is None and client.getpeername() in addresses
        return is_own and not any(select.select([client], [], [], _GRACE))
    except (OSError, ValueError):  # then receiving says what is wrong
        return False


def _watch_loops(module: Any) -> None:
    turn = module.BaseSelectorEventLoop._run_once

    def turning(loop: Any) -> None:
        is_idle = _is_alone() and not (loop._ready or loop._scheduled or loop._stopping)
        # It always listens to one socket, through which it wakes itself.
        if is_idle and len(loop._selector.get_map()) == 1 and not loop._selector.select(_GRACE):
            _give_up()
        turn(loop)

    module.BaseSelectorEventLoop._run_once = turning


def _is_alone() -> bool:
    return notes.is_active and threading.active_count() == 1


def _give_up() -> Any:
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)  # the project may have a handler
    signal.raise_signal(signal.SIGVTALRM)  # as the limit on processor time does
