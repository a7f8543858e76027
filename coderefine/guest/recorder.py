"""Records the calls that scripts make to changed functions. It never changes an argument."""

from __future__ import annotations

import collections
import contextlib
import functools
import gc
import importlib.machinery
import inspect
import random
import sys
import types
from typing import Any

from ..wire.messages import Imported, Recorded
from ..wire.values import Node, record
from . import forks, masks, names, probes, project
from .encoder import MAX_NODES, Encoder

KEEP = 400  # calls of one function; past that, a thinning sample
NODE_BUDGET = 1_000_000  # for all calls; past that, only small ones are kept
BRIEF_BUDGET, BRIEF_CALL = 60_000, 5000
NODE_CHARACTERS = 30  # so many of a text count as one node
SMALL_CALL, MAX_HISTORY, MAX_HISTORIES = 300, 300, 5000
MAX_LOGGED_CALL = 20_000  # nodes of one call in a history
MAX_FAILURES = 50  # of one function; past that, its arguments are taken to have no recipe
_LAZY = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Recorder:
    def __init__(self, send: forks.Send, *, is_brief: bool = False) -> None:
        """With `is_brief`, large calls count as ones that cannot be rebuilt."""
        self._send, self._is_busy = send, False
        self._budget = BRIEF_BUDGET if is_brief else NODE_BUDGET
        self._largest = BRIEF_CALL if is_brief else MAX_NODES
        self._counts: collections.Counter[int] = collections.Counter()
        self._failures: collections.Counter[int] = collections.Counter()
        self._entered: set[int] = set()  # since the current test began
        self._known: dict[int, str] = {}
        self._functions: dict[int, Any] = {}
        self._modules = self._nodes = 0
        self._chance = random.Random(0).random
        self._histories: dict[int, tuple[Any, list[Node]]] = {}
        self._inside: set[int] = set()  # objects with a logged method under way
        probes.listen(self._enter)
        self._follow_imports()

    def next_test(self) -> None:
        self._entered.clear()
        if len(self._histories) > MAX_HISTORIES // 2:
            self._histories.clear()

    def _enter(self, number: int) -> None:
        if self._is_busy or not project.setup.probes[number].records:
            return
        frame = sys._getframe(2)
        self._counts[number] += 1
        count, is_first = self._counts[number], number not in self._entered
        self._entered.add(number)
        is_wanted = count <= KEEP or self._chance() * count < (20 * KEEP if is_first else KEEP / 4)
        if is_wanted and self._failures[number] < MAX_FAILURES and probes.is_outermost(frame):
            self._is_busy = True
            try:
                self._record(number, frame)
            finally:
                self._is_busy = False

    def _record(self, number: int, frame: types.FrameType) -> None:
        probe, code = project.setup.probes[number], frame.f_code
        if number not in self._functions:
            self._functions[number] = _function_of(code)
            name = names.module_name(frame.f_globals.get("__name__", ""))
            self._send(Imported(probe.path, name, tuple(map(masks.masked, sys.path))))
        values, given = frame.f_locals, {}
        for each in names.parameters_of(self._functions[number]):
            if each.name in values and values[each.name] is not each.default:
                given[each.name] = values[each.name]
        arguments = self._recipe("call", None, given, self._largest)
        self._failures[number] += arguments is None
        _, history = self._histories.get(id(next(iter(given.values()), None)), (None, None))
        calls = Node("calls", None, history) if history else None
        self._send(Recorded(probe.records, arguments, calls))

    def _recipe(self, tag: str, detail: Any, given: dict[str, Any], limit: int) -> Node | None:
        if self._modules != len(sys.modules):
            self._modules, self._known = len(sys.modules), names.singletons()
        limit = limit if self._nodes < self._budget else SMALL_CALL
        encoder = Encoder(self._known, recipe=True, limit=limit)
        try:
            recipe = record(tag, detail, dict(zip(given, encoder.all(given.values()))))
            text = masks.text_of(recipe)
            encoder.room = min(encoder.room, limit - len(text) // NODE_CHARACTERS)
            # A file that its test made will be gone.
            return None if encoder.room < 0 or masks.SCRATCH in text else recipe
        except Exception:  # no recipe, or too large a one
            return None
        finally:
            self._nodes += limit - encoder.room

    def _follow_imports(self) -> None:
        """Log how each object of a changed class is made, so that it can be made otherwise."""
        owners: dict[str, set[str]] = {}
        for probe in project.setup.probes:
            owner, _, _ = probe.records.rpartition("::")[-1].rpartition(".")
            owners.setdefault(project.in_copy(probe.path), set()).update([owner] * bool(owner))
        loader: Any = importlib.machinery.SourceFileLoader
        execute = loader.exec_module

        def exec_module(source: Any, module: types.ModuleType) -> None:
            execute(source, module)
            for owner in owners.get(source.path, ()):
                with contextlib.suppress(Exception):
                    self._follow(functools.reduce(getattr, owner.split("."), module))

        loader.exec_module = exec_module

    def _follow(self, cls: Any) -> None:
        for name in dir(cls):
            method = inspect.getattr_static(cls, name)
            is_public = name in ("__init__", "__setitem__") or not name.startswith("_")
            if is_public and _is_plain_method(method) and not hasattr(method, "__logged__"):
                owner = next(each for each in cls.__mro__ if name in vars(each))
                setattr(owner, name, self._logging(method, name, cls))

    def _logging(self, method: Any, name: str, cls: type) -> Any:
        signature = inspect.signature(method)

        @functools.wraps(method)
        def logged(*args: Any, **kwargs: Any) -> Any:
            me = next(iter(args), None)
            is_known = name == "__init__" or id(me) in self._histories
            is_full = len(self._histories) > MAX_HISTORIES or self._nodes > self._budget
            if self._is_busy or not is_known or id(me) in self._inside or not isinstance(me, cls):
                return method(*args, **kwargs)
            call = None if is_full else self._method_call(name, signature, args, kwargs)
            self._inside.add(id(me))
            try:
                result = method(*args, **kwargs)
            finally:
                self._inside.discard(id(me))
            _, log = self._histories.pop(id(me), (me, []))
            if call is not None and len(log) < MAX_HISTORY:
                self._histories[id(me)] = (me, [call] if name == "__init__" else [*log, call])
            return result

        vars(logged)["__logged__"] = True
        return logged

    def _method_call(self, name: str, signature: Any, args: Any, kwargs: Any) -> Node | None:
        self._is_busy = True
        try:
            _, *given = signature.bind(*args, **kwargs).arguments.items()
            return self._recipe("method", name, dict(given), min(self._largest, MAX_LOGGED_CALL))
        except (TypeError, ValueError):
            return None
        finally:
            self._is_busy = False


def _function_of(code: types.CodeType) -> Any:
    """Not from a list of all objects: holding a tuple that another thread is making breaks it."""
    gc.unfreeze()
    return next((x for x in gc.get_referrers(code) if type(x) is types.FunctionType), None)


def _is_plain_method(method: Any) -> bool:
    if type(method) is not types.FunctionType or method.__code__.co_flags & _LAZY:
        return False
    is_generated = method.__code__.co_filename.startswith("<")
    return is_generated or project.in_project(method.__code__.co_filename)
