"""Lets threads share the processor, except while one of them is timing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changed = threading.Condition()
_working = 0
_timers = 0  # waiting or running; they go first, so that steady work cannot starve them
_timing = threading.Lock()


@contextmanager
def working() -> Iterator[None]:
    """Hold while using the processor heavily. Never nest this with itself or `timing`."""
    global _working
    with _changed:
        _changed.wait_for(lambda: not _timers)
        _working += 1
    try:
        yield
    finally:
        with _changed:
            _working -= 1
            _changed.notify_all()


@contextmanager
def timing() -> Iterator[None]:
    """Hold while measuring: no other thread is `working` or `timing`."""
    global _timers
    with _changed:
        _timers += 1
    try:
        with _changed:
            _changed.wait_for(lambda: not _working)
        with _timing:
            yield
    finally:
        with _changed:
            _timers -= 1
            _changed.notify_all()
