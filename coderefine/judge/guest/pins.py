"""Pins the clock, `random` and uuids for the code under test. The timer keeps the real clock."""

from __future__ import annotations

import contextlib
import datetime
import gc
import os
import random
import sys
import time
from typing import Any

from . import loader

# The thread's clock, since the process's moves only in ticks while a processor-time limit is set.
wall, cpu, monotonic, _sleep = time.perf_counter, time.thread_time, time.monotonic, time.sleep

EPOCH = 1_900_000_000.25
_now = [EPOCH]
really_sleep = False  # only while timing
_entropy = random.Random()
_unsown: list[int] = []  # its next seed: few calls need it, and seeding takes time
_seed, _getstate = random.seed, random.getstate


def install() -> None:
    def sleep(seconds: float) -> None:
        _sleep(seconds if really_sleep else min(seconds, 0))
        _now[0] += seconds

    def urandom(count: int) -> bytes:
        if _unsown:
            _entropy.seed(_unsown.pop())
        return _entropy.randbytes(count)

    fakes: dict[Any, dict[str, Any]] = {time: {"sleep": sleep}, os: {"urandom": urandom}}
    for name in ("time", "monotonic", "perf_counter", "process_time", "thread_time"):
        fakes[time][name] = lambda: _now[0]
        fakes[time][name + "_ns"] = lambda: int(_now[0] * 1e9)
    for name in ("localtime", "gmtime", "ctime"):
        fakes[time][name] = _defaulting_to_now(getattr(time, name))
    strftime = time.strftime
    fakes[time]["strftime"] = lambda form, at=None: strftime(form, at or time.localtime())
    replaced = {}
    originals = []  # kept alive, so that their ids stay theirs
    for home, members in fakes.items():
        for name, fake in members.items():
            if type(getattr(home, name)) is type(len):  # a test's own mock stays
                originals.append(getattr(home, name))
                replaced[id(getattr(home, name))] = fake
                setattr(home, name, fake)
    for module in (random, *loader.project_modules()):
        for name, value in list(vars(module).items()):
            if id(value) in replaced:
                vars(module)[name] = replaced[id(value)]
    _pin_datetime()


def _defaulting_to_now(function: Any) -> Any:
    return lambda at=None: function(_now[0] if at is None else at)


def _pin_datetime() -> None:
    """Edit the built-in class itself: a subclass would change the exact type of results."""
    real = datetime.datetime

    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(_now[0], tz)

    def utcnow(cls: Any) -> Any:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)

    # Without ctypes it stays unpinned, and a target that reads it is seen to vary.
    with contextlib.suppress(ImportError, AttributeError):
        import ctypes

        modified = ctypes.pythonapi.PyType_Modified
        gc.get_referents(real.__dict__)[0].update(now=classmethod(now), utcnow=classmethod(utcnow))
        modified(ctypes.py_object(real))


def reset(seed: int) -> None:
    _now[0] = EPOCH + 90_000 + seed % 1000 * 90_001  # never the moment of import
    _seed(seed)
    _unsown[:] = [seed + 1]
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed)
    if "tempfile" in sys.modules:
        sys.modules["tempfile"]._get_candidate_names().rng.seed(seed)


def advance() -> None:
    _now[0] += 90_001


def random_state() -> int:
    state = hash(_getstate()[1])
    if "numpy.random" in sys.modules:
        _, keys, position, *_ = sys.modules["numpy.random"].get_state()
        state ^= hash((int(keys[0]), position))
    return state
