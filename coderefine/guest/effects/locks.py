"""Locks taken and sleeps: no result shows them, yet they may be the whole point of the code."""

from __future__ import annotations

import functools
import inspect
import sys
import threading
import time
from collections.abc import Iterable
from typing import Any

from ...wire.values import Value
from .. import deadlocks, pins, project
from . import overlap
from .effect import (
    NO_DIFFERENCE,
    Change,
    Effect,
    Events,
    called_by_project,
    is_overlap,
    notes,
    when_imported,
)

_taken: dict[int, Any] = {}  # held, so that no other takes its id


class NotedLock:
    def __init__(self, lock: Any) -> None:
        self._lock = lock

    def acquire(self, *args: Any, **kwargs: Any) -> Any:
        if notes.is_active and not pins.really_wait:
            _taken[id(self)] = self
        if args or kwargs:
            return self._lock.acquire(*args, **kwargs)
        return self._lock.acquire(False) or deadlocks.acquire(self._lock)

    __enter__ = acquire

    def __exit__(self, *_: Any) -> None:
        self._lock.release()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_lock"), name)


class _Maker(type):
    """Stands for `threading.Lock`, which is a function in some Pythons and a class in others."""

    real: Any

    def __call__(cls, *args: Any) -> Any:
        lock = cls.real(*args)
        # By its module, since a dataclass's `__init__` has no file of its own.
        is_ours = project.in_project(str(sys._getframe(1).f_globals.get("__file__")))
        return NotedLock(lock) if is_ours else lock

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, (NotedLock, type(cls.real())))


def _noting(acquire: Any) -> Any:
    def noted(lock: Any, *args: Any, **kwargs: Any) -> Any:
        if called_by_project(2):
            _taken[id(lock)] = lock
        return acquire(lock, *args, **kwargs)

    return noted


class Locks(Effect):
    kind, aspect, verb = "locks", "the locks that it takes", "takes this many locks:"
    watch = (
        "import sys; locks = set()",
        "sys.setprofile(lambda frame, event, called: event == 'c_call' "
        "and 'lock' in type(getattr(called, '__self__', None)).__name__.lower() and locks.add(1))",
    )
    unwatch = "sys.setprofile(None)"

    def install(self) -> None:
        for name in ("Lock", "RLock"):
            real = staticmethod(getattr(threading, name))
            setattr(threading, name, _Maker(name, (), {"real": real}))

    def open(self) -> None:
        asyncio: Any = sys.modules.get("asyncio")
        if asyncio:  # what its semaphores are for shows in how many wait at once
            asyncio.Lock.acquire = _noting(asyncio.Lock.acquire)
        semaphore: Any = threading.Semaphore
        semaphore.acquire = semaphore.__enter__ = _noting(semaphore.acquire)

    def start(self, *, thorough: bool) -> None:
        _taken.clear()

    def changes(self) -> Iterable[Change]:
        count = len(_taken)
        _taken.clear()
        return [Change("", count, "len(locks)")] if count else ()

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        # A lock hoisted out of a loop is taken even when the loop is empty.
        return NO_DIFFERENCE if (new or 0) >= (old or 0) else None


class Sleeps(Events):
    kind, aspect, verb = "sleeps", "its sleeps", "sleeps for"
    watch = (
        "import asyncio, time; sleeps = []; real_sleep = time.sleep; time.sleep = sleeps.append",
        "loops = asyncio.BaseEventLoop; real_later = loops.call_later",
        "loops.call_later = lambda loop, delay, *rest, **named: "
        "sleeps.append(delay) or real_later(loop, delay, *rest, **named)",
    )
    unwatch = "time.sleep, loops.call_later = real_sleep, real_later"
    place = "sleeps"

    def install(self) -> None:
        pins.sleepers.append(self._slept)
        when_imported("asyncio", self._watch_asyncio)

    def _slept(self, seconds: float) -> None:
        if notes.is_active and called_by_project(3):
            self.add(seconds)

    def open(self) -> None:
        self._sleep = time.sleep

    def _watch_asyncio(self, asyncio: Any) -> None:
        sleep = asyncio.sleep

        @functools.wraps(sleep)
        def noted(delay: float, *args: Any, **kwargs: Any) -> Any:
            if pins.really_wait or not notes.is_active:
                return sleep(delay, *args, **kwargs)
            if delay and called_by_project(1):
                self.add(delay)
            # On a real clock, of two equal sleeps the one begun first ends first.
            waiting = len(getattr(asyncio._get_running_loop(), "_scheduled", ()))
            begun = sleep(delay + 3e-6 * waiting * (delay > 0), *args, **kwargs)
            is_counted = overlap.is_a_collaborators(sys._getframe(1), delay)
            return overlap.counted(begun) if is_counted else begun

        # So that `mock.patch` puts something in its place that can be awaited.
        vars(noted)["_is_coroutine"] = getattr(asyncio.coroutines, "_is_coroutine", None)
        asyncio.sleep = getattr(inspect, "markcoroutinefunction", lambda same: same)(noted)

    def undo(self) -> bool:
        return time.sleep is self._sleep

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        return "concurrency" if is_overlap(old, new, raised=raised) else None
