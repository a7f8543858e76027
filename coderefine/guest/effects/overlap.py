"""Coroutines that wait side by side, and tasks that a step leaves unfinished."""

from __future__ import annotations

import types
from collections.abc import Awaitable, Iterable
from typing import Any

from ...wire.values import Value
from .. import loop, project
from .effect import NO_DIFFERENCE, Change, Effect

_COUNTED = """\
async def counted(waiting):
    waits.append(waits[-1] + 1)
    try:
        return await waiting
    finally:
        waits.append(waits[-1] - 1)"""


class _Waits:
    now = most = 0


def is_a_collaborators(caller: types.FrameType, delay: float) -> bool:
    """Whether that sleep stands for a wait on something else. The project's `sleep(0)` does not."""
    file = caller.f_code.co_filename
    if project.in_project(file):
        return bool(delay) or project.is_test_file(file)
    return file == project.STEP or caller.f_globals.get("__name__", "").endswith("values.callbacks")


async def counted(waiting: Awaitable[Any]) -> Any:
    _Waits.now += 1
    _Waits.most = max(_Waits.most, _Waits.now)
    try:
        return await waiting
    finally:
        _Waits.now -= 1


class Overlap(Effect):
    kind, aspect, verb = (
        "overlap",
        "how many sleeps and collaborators it waits for at once",
        "waits for",
    )
    watch = (
        "import asyncio; waits = [0]; real_sleep = asyncio.sleep",
        _COUNTED,
        "asyncio.sleep = lambda *given: counted(real_sleep(*given))",
    )
    unwatch = "asyncio.sleep = real_sleep"

    def start(self, *, thorough: bool) -> None:
        _Waits.now = _Waits.most = 0

    def changes(self) -> Iterable[Change]:
        most, _Waits.most = _Waits.most, 0
        return [Change("", most, "max(waits)")] if most > 1 else ()

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        return NO_DIFFERENCE if (new or 0) <= (old or 0) else "concurrency"


class Tasks(Effect):
    kind, aspect, verb = "tasks", "how many tasks it leaves running", "leaves"

    def start(self, *, thorough: bool) -> None:
        self._earlier = loop.unfinished()

    def changes(self) -> Iterable[Change]:
        earlier, self._earlier = self._earlier, loop.unfinished()
        # asyncio itself makes a task to close a generator that was left early.
        made = (type(each.get_coro()).__name__ for each in self._earlier - earlier)
        count = sum(each != "async_generator_athrow" for each in made)
        return [Change("", count, "import asyncio; len(asyncio.all_tasks()) - 1")] if count else ()

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        if (new or 0) <= (old or 0):
            return NO_DIFFERENCE
        return "concurrency" if raised else None  # `gather` leaves the others when one fails
