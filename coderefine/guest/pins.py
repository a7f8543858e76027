"""Pins the clock, `random` and uuids for the code under test. The timer keeps the real clock."""

from __future__ import annotations

import contextlib
import datetime
import functools
import gc
import os
import random
import selectors
import sys
import tempfile
import threading
import time
from typing import Any, Callable

from . import masks

# The thread's clock, since the process's moves only in ticks while a processor-time limit is set.
wall, cpu, real_sleep = time.perf_counter, time.thread_time, time.sleep

EPOCH = 1_900_000_000.25
_BOOTED = 1_899_000_000  # so that the other clocks cannot pass for the time of day
DAY = 90_001  # and a little, so that the time of day moves too
HURRY = 3  # enough to change any rounded duration that a faster program would
_CLOCKS = ("time", "monotonic", "perf_counter", "process_time", "thread_time")

now = EPOCH
really_wait = False  # only while timing
sleepers: list[Callable[[float], None]] = []
_entropy = random.Random(0)
_unsown: list[int] = []  # its next seed: few calls need it, and seeding takes time
_seed = random.seed


class _Names(tempfile._RandomNameSequence):  # type: ignore[name-defined, misc]
    """Guests share a folder, so until an input begins its names stay random, and are masked."""

    is_pinned = False
    unsown: int | None = None

    def __next__(self) -> str:
        if self.unsown is not None:
            self.rng.seed(self.unsown)
            self.unsown = None
        name: str = super().__next__()
        masks.temporary += [name] * (not self.is_pinned)
        return name


_names = _Names()


def advance(seconds: float) -> None:
    global now
    now += seconds


def _sleep(seconds: float) -> None:
    # Another thread may be what the sleeper is waiting for.
    real_sleep(seconds if really_wait else min(seconds, 0.002 * (threading.active_count() > 1)))
    advance(seconds)
    for sleeper in sleepers:
        sleeper(seconds)


def _urandom(count: int) -> bytes:
    if _unsown:
        _entropy.seed(_unsown.pop())
    return _entropy.randbytes(count)


@functools.cache  # so that it acts once
def install() -> None:
    """Before the project is imported, so that it never holds the real ones."""
    fakes: dict[str, Any] = {"sleep": _sleep}
    for name in _CLOCKS:
        start = 0 if name == "time" else _BOOTED
        fakes[name] = lambda start=start: now - start
        fakes[name + "_ns"] = lambda start=start: int(now * 1e9) - start * 10**9
    for name in ("localtime", "gmtime", "ctime"):
        fakes[name] = _defaulting_to_now(getattr(time, name))
    strftime = time.strftime
    fakes["strftime"] = lambda form, at=None: strftime(form, at or time.localtime())
    vars(time).update({name: _Builtin(fake, name) for name, fake in fakes.items()})
    os.urandom = vars(random)["_urandom"] = _Builtin(_urandom, "urandom")
    _seed(0)
    vars(tempfile)["_name_sequence"] = _names
    _pin_datetime()
    _skip_waits()


def hurry() -> None:
    """In place of `install`: the real clocks, but faster."""

    def hurried(name: str) -> _Builtin:
        real = getattr(time, name)
        start = real()
        return _Builtin(lambda: start + HURRY * (real() - start), name)

    vars(time).update({x: hurried(x) for name in _CLOCKS for x in (name, f"{name}_ns")})


class _Builtin:
    """Unlike a function, and like what it replaces, this does not bind when kept in a class."""

    def __init__(self, function: Any, name: str) -> None:
        self._function, self.__name__, self.__qualname__ = function, name, name
        self.__module__, self.__wrapped__ = "os" if name == "urandom" else "time", function

    def __call__(self, *args: Any) -> Any:
        return self._function(*args)


def _defaulting_to_now(function: Any) -> Any:
    return lambda at=None: function(now if at is None else at)


def _pin_datetime() -> None:
    """Edit the built-in class itself: a subclass would change the exact type of results."""

    def moment(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(now, tz)

    def utcnow(cls: Any) -> Any:
        return moment(cls, datetime.timezone.utc).replace(tzinfo=None)

    # Without ctypes it stays unpinned, and code that reads it is seen to vary.
    with contextlib.suppress(ImportError, AttributeError):
        import ctypes

        modified = ctypes.pythonapi.PyType_Modified
        fakes: dict[type, dict[str, Any]] = {
            datetime.datetime: {"now": moment, "utcnow": utcnow},
            datetime.date: {"today": lambda cls: cls.fromtimestamp(now)},
        }
        for cls, methods in fakes.items():
            (members,) = gc.get_referents(cls.__dict__)
            members.update({name: classmethod(each) for name, each in methods.items()})
            modified(ctypes.py_object(cls))


def _skip_waits() -> None:
    """An event loop with only timers to wait for jumps to the next one."""
    selector: Any = selectors.DefaultSelector
    select = selector.select

    def skipping(self: Any, timeout: float | None = None) -> Any:
        is_idle = len(self.get_map()) <= 1 and threading.active_count() == 1
        ready = select(self, 0 if timeout and is_idle and not really_wait else timeout)
        if timeout and not ready:
            advance(timeout + 1e-6)  # past what rounding takes from so large a time
        return ready

    selector.select = skipping


def reset(seed: int) -> None:
    global now
    now = EPOCH + (1 + seed % 1000) * DAY  # never the moment of import
    _seed(seed)
    _unsown[:] = [seed + 1]
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed)
    _names.is_pinned, _names.unsown = True, seed
