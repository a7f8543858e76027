"""Runs coroutines to their end, and steps through iterators of either kind."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Iterator
from typing import Any

from . import pins
from .stand_ins import Feed


@functools.cache
def _loop() -> Any:
    asyncio: Any = importlib.import_module("asyncio")
    asyncio._set_running_loop(None)  # the site may have stopped inside a test's loop
    loop = asyncio.new_event_loop()
    loop.time = pins.monotonic
    asyncio.set_event_loop(loop)
    return loop


def awaited(result: Any) -> Any:
    return _loop().run_until_complete(result) if inspect.iscoroutine(result) else result


def steps_of(result: Any) -> Iterator[Any] | None:
    """An iterator over a lazy result, or None if it is not lazy."""
    cls = type(result)
    if hasattr(cls, "__anext__"):
        return _synchronous(result)
    if hasattr(cls, "__next__") and not hasattr(cls, "read") and cls is not Feed:
        found: Iterator[Any] = result
        return found
    return None


def _synchronous(result: Any) -> Iterator[Any]:
    while True:
        try:
            yield _loop().run_until_complete(result.__anext__())
        except StopAsyncIteration:
            return
