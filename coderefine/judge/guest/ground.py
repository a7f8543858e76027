"""What a site works out once, so that its many forks need not each do it again."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect

from . import effects, loader, pins, plans
from .versions import Original
from .watch import Watch


class Ground:
    def __init__(self) -> None:
        self.original = Original()
        self.names = set(vars(loader.module))
        codes = plans.codes_in(self.original.function.__code__)
        self.used = {name for code in codes for name in code.co_names}
        self.watch = self.new_watch()

    def new_watch(self) -> Watch:
        return Watch(self.names, self.original.entry(bare=False), self.original.function)


@functools.cache
def ground() -> Ground:
    return Ground()


def settle() -> None:
    pins.install()
    effects.find_connections()
    with contextlib.suppress(Exception):  # a fork will meet it again, and can say so
        flags = ground().original.function.__code__.co_flags
        if flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            importlib.import_module("asyncio")  # or it would use up the first call's time
