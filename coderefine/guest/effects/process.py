"""The process itself: its environment, its settings, `random`, and the processes that it starts."""

from __future__ import annotations

import _random
import functools
import gc
import logging
import os
import random
import sys
import threading
import warnings
import zlib
from collections.abc import Iterable
from typing import Any, Callable

from .. import pins, project
from .effect import Change, Effect, Events, audit, called_by_project, notes

_getstate = random.getstate
_UNSETTING = ("del os.environ[{!r}]", "os.environ[{!r}] = ''")


def _raw_environment() -> Any:
    """Undecoded, which is far quicker to compare."""
    return getattr(os.environ, "_data", os.environ)


class Environment(Effect):
    kind, aspect, verb = "environment", "the environment variable `{name}`", "sets it to"

    def install(self) -> None:
        self._read: dict[str, None] = {}
        cls: Any = type(os.environ)
        get = cls.__getitem__

        def noted(environment: Any, name: Any) -> Any:
            # The library reads HOME for `expanduser` and `Path.home`.
            if (
                notes.is_active
                and isinstance(name, str)
                and (name == "HOME" or called_by_project(3))
            ):
                self._read[name] = None
            return get(environment, name)

        cls.__getitem__ = noted

    def start(self, *, thorough: bool) -> None:
        self._before, self._read = dict(_raw_environment()), {}

    def changes(self) -> Iterable[Change]:
        now = _raw_environment()
        if now == self._before:
            return ()
        names = sorted({os.fsdecode(name) for name, _ in now.items() ^ self._before.items()})
        return [Change(x, os.environ.get(x), f"import os; os.environ.get({x!r})") for x in names]

    def edits(self) -> Iterable[str]:
        for name in list(self._read):
            value = os.environ.get(name, "")
            if project.setup.scratch in value:  # in the other tree, it names other folders
                yield from [f"import os; os.environ[{name!r}] = '/nowhere'"] * (name == "HOME")
                continue
            yield from (f"import os; {x.format(name)}" for x in _UNSETTING if value)
            for other in (str(int(value) + 1),) if value.isdigit() else (value + "x", "1", "7"):
                yield f"import os; os.environ[{name!r}] = {other!r}"

    def undo(self) -> bool:
        return bool(_raw_environment() == self._before)


def _decimal_context() -> Any:
    context = sys.modules["decimal"].getcontext() if "decimal" in sys.modules else None
    return (context.prec, context.rounding) if context else (28, "ROUND_HALF_EVEN")


def _float_errors() -> Any:
    read = getattr(sys.modules.get("numpy"), "geterr", None)
    return (
        read() if read else {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
    )


_own_filters: set[Any] = set()


def _noting_filter(add: Any) -> Any:
    @functools.wraps(add)
    def noted(*args: Any, **kwargs: Any) -> None:
        before = None if pins.really_wait else set(warnings.filters)
        add(*args, **kwargs)
        if before is not None and called_by_project(2):
            _own_filters.update(set(warnings.filters) - before)

    return noted


def _warning_filters() -> list[str]:
    """Only the project's own count, since libraries add theirs as they are imported."""
    return [repr(each) for each in warnings.filters if each in _own_filters] if _own_filters else []


_SETTINGS = {
    "the recursion limit": (sys.getrecursionlimit, "import sys; sys.getrecursionlimit()"),
    "the limit on an integer's digits": (
        getattr(sys, "get_int_max_str_digits", int),
        "import sys; sys.get_int_max_str_digits()",
    ),
    "the garbage collector": (gc.isenabled, "import gc; gc.isenabled()"),
    "the working directory": (os.getcwd, "import os; os.path.basename(os.getcwd())"),
    "the decimal context": (_decimal_context, "import decimal; decimal.getcontext().prec"),
    "NumPy's handling of errors": (_float_errors, "import numpy; numpy.geterr()"),
    "the filters of warnings": (_warning_filters, "import warnings; warnings.filters[:1]"),
    "the root logger's level": (lambda: logging.root.level, "import logging; logging.root.level"),
    "the level up to which logging is off": (
        lambda: logging.root.manager.disable,
        "import logging; logging.root.manager.disable",
    ),
}


class Settings(Effect):
    kind, aspect, verb = "process", "{name}", "leaves it as"

    def install(self) -> None:
        for name in ("simplefilter", "filterwarnings"):
            setattr(warnings, name, _noting_filter(getattr(warnings, name)))

    def open(self) -> None:
        self._before: list[Any] = []

    def start(self, *, thorough: bool) -> None:
        self._before = self._before or self._now()  # a fork ends unless `undo` finds them so again
        self._threads = threading.active_count()

    def _now(self) -> list[Any]:
        return [read() for read, _ in _SETTINGS.values()]

    def changes(self) -> Iterable[Change]:
        if (settings := self._now()) == self._before:
            return ()
        pairs = zip(_SETTINGS.items(), self._before, settings)
        return [Change(name, now, place) for (name, (_, place)), was, now in pairs if now != was]

    def undo(self) -> bool:
        return self._now() == self._before and threading.active_count() <= self._threads


@functools.cache
def _random_digest() -> Callable[[], int]:
    """Reads the generator where it lies, since `getstate` costs more than most calls do."""
    try:
        import ctypes
    except ImportError:
        return lambda: hash(_getstate()[:-1])
    generator: Any = getattr(_getstate, "__self__", None)
    start, end = object.__basicsize__, _random.Random.__basicsize__
    words = (ctypes.c_char * (end - start)).from_address(id(generator) + start)
    return functools.partial(zlib.crc32, memoryview(words))


class Randomness(Effect):
    kind, aspect, verb = "random", "its use of `random`", "leaves `random` in state"
    watch = ("import random; random.seed(0)",)

    def start(self, *, thorough: bool) -> None:
        # pandas imports it lazily, and that is no use of it.
        self._has_numpy = "numpy.random" in sys.modules
        self._before = self._state()

    def _state(self) -> int:
        state = _random_digest()()
        if self._has_numpy:
            _, keys, position, *_ = sys.modules["numpy.random"].get_state()
            state ^= hash((int(keys.sum()), position))
        return state

    def changes(self) -> Iterable[Change]:
        before, self._before = self._before, self._state()
        return [Change("", self._before, "random.random()")] if before != self._before else ()


class Children(Events):
    kind, aspect, verb = "processes", "the processes that it starts", "starts"
    watch = (
        "import sys; started = []",
        "sys.addaudithook(lambda event, args: event in ('subprocess.Popen', 'os.system') "
        "and started.append(args[:2]))",
    )
    place = "started"

    def install(self) -> None:
        audit(("subprocess.Popen", "os.system", "os.exec", "os.fork"), self._started)
        audit(("os.kill", "os.killpg"), self._signalled)

    def start(self, *, thorough: bool) -> None:
        super().start(thorough=thorough)
        self._has_started = False

    def _started(self, event: str, args: Any) -> None:
        command = args
        if event == "subprocess.Popen":
            _, words, folder, environment = args
            command = (words, folder, environment and sorted(dict(environment).items()))
            self._hear_input()
        self._has_started = True
        self._events.append(repr(command))

    def _hear_input(self) -> None:
        popen = sys.modules["subprocess"].Popen
        communicate = popen.communicate

        def noted(process: Any, input: Any = None, timeout: Any = None) -> Any:
            if input:
                self.add(repr(input))
            return communicate(process, input, timeout)

        if communicate.__name__ != noted.__name__:
            popen.communicate = noted

    def _signalled(self, event: str, args: Any) -> None:
        pid, _ = args
        if not self._has_started or pid in (0, -1, os.getppid()):
            notes.deny("sends a signal")

    def undo(self) -> bool:
        return not self._has_started
