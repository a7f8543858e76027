"""Runs coroutines to their end."""

from __future__ import annotations

import contextvars
import importlib
import os
from typing import Any

from . import pins, project

_loops: dict[int, Any] = {}  # by process: a fork cannot share its parent's


def leave_running_loop() -> None:
    """A site may lie inside a test's own loop, which will never turn again."""
    asyncio: Any = importlib.import_module("asyncio")
    asyncio._set_running_loop(None)


def unfinished() -> set[Any]:
    """Tasks that an input leaves so would go on in the next."""
    own = _loops and _loops.get(os.getpid())
    return set(importlib.import_module("asyncio").all_tasks(own) if own else ())


async def _with_context(awaitable: Any, contexts: list[contextvars.Context]) -> Any:
    try:
        return await awaitable
    finally:
        contexts.append(contextvars.copy_context())


def run_in_this_task(awaitable: Any) -> Any:
    """As a caller's `await` would: what it sets the project's context variables to stays."""
    if pins.really_wait:  # it is being timed
        return run(awaitable)
    contexts: list[contextvars.Context] = []
    try:
        return run(_with_context(awaitable, contexts))
    finally:
        for variable, value in (x for each in contexts for x in each.items()):
            if variable.get(variable) is not value and _is_the_projects(variable):
                variable.set(value)


def _is_the_projects(variable: object) -> bool:
    return any(x is variable for each in project.source_modules() for x in vars(each).values())


def run(awaitable: Any) -> Any:
    if os.getpid() not in _loops:
        asyncio = importlib.import_module("asyncio")
        _loops[os.getpid()] = asyncio.new_event_loop()
        asyncio.set_event_loop(_loops[os.getpid()])
    return _loops[os.getpid()].run_until_complete(awaitable)
