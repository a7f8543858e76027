"""Runs coroutines to their end."""

from __future__ import annotations

import importlib
import os
from typing import Any

_loops: dict[int, Any] = {}  # by process: a fork cannot share its parent's


def leave_running_loop() -> None:
    """A site may lie inside a test's own loop, which will never turn again."""
    asyncio: Any = importlib.import_module("asyncio")
    asyncio._set_running_loop(None)


def has_tasks() -> bool:
    """Those that an input left unfinished would go on in the next."""
    own = _loops.get(os.getpid())
    return bool(own and importlib.import_module("asyncio").all_tasks(own))


def run(awaitable: Any) -> Any:
    if os.getpid() not in _loops:
        asyncio = importlib.import_module("asyncio")
        _loops[os.getpid()] = asyncio.new_event_loop()
        asyncio.set_event_loop(_loops[os.getpid()])
    return _loops[os.getpid()].run_until_complete(awaitable)
