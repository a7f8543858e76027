"""Runs coroutines to their end, and notices when they have none."""

from __future__ import annotations

import importlib
import os
import signal
import threading
from typing import Any

from .effects.effect import notes, when_imported

_GRACE = 0.05  # seconds, for a thread that Python does not know of
_loops: dict[int, Any] = {}  # by process: a fork cannot share its parent's


def leave_running_loop() -> None:
    """A site may lie inside a test's own loop, which will never turn again."""
    asyncio: Any = importlib.import_module("asyncio")
    asyncio._set_running_loop(None)


def watch_for_deadlock() -> None:
    when_imported("asyncio.selector_events", _end_when_stuck)


def _end_when_stuck(module: Any) -> None:
    """A loop that waits for nothing uses no processor time, so no limit on that would end it."""
    turn = module.BaseSelectorEventLoop._run_once

    def watched(loop: Any) -> None:
        is_alone = notes.is_active and threading.active_count() == 1
        is_idle = is_alone and not (loop._ready or loop._scheduled or loop._stopping)
        # It always listens to one socket, through which it wakes itself.
        if is_idle and len(loop._selector.get_map()) == 1 and not loop._selector.select(_GRACE):
            signal.raise_signal(signal.SIGVTALRM)
        turn(loop)

    module.BaseSelectorEventLoop._run_once = watched


def run(awaitable: Any) -> Any:
    if os.getpid() not in _loops:
        asyncio = importlib.import_module("asyncio")
        _loops[os.getpid()] = asyncio.new_event_loop()
        asyncio.set_event_loop(_loops[os.getpid()])
    return _loops[os.getpid()].run_until_complete(awaitable)
