"""Records the calls that tests or a workload make to the target. It never changes an argument."""

from __future__ import annotations

import contextlib
import functools
import inspect
import random
import sys
import types
from typing import Any

from . import ground, loader, names, sites, wire
from .encode import MAX_NODES, Encoder, TooLarge
from .versions import Original

KEEP = 400  # calls; past that, a thinning sample
NODE_BUDGET = 1_500_000
PLAIN_SITES = 6
MAX_HISTORY = 300


class Recorder:
    def __init__(self, request: wire.Request, send: wire.Send) -> None:
        self.request, self.send = request, send
        self.entered = False  # since the current test began
        self._free = list(request.get("parks", ()))
        self._keep = request.get("keep", KEEP)
        self._busy = False
        self._original: Original | None = None
        self._known: dict[int, str] = {}
        self._modules = 0
        self._count = self._nodes = self._plain_sites = 0
        self._parked: list[int] = []  # in the current test
        self._last_site: int | None = None
        self._live_calls: dict[str, int] = {}
        self._chance = random.Random(0).random
        self._histories: dict[int, tuple[Any, list[Any]]] = {}
        self._unwrapped: list[tuple[type, str, Any]] = []

    def next_test(self) -> None:
        self.entered = False
        self._parked = []
        self._live_calls = dict.fromkeys(self._live_calls, 0)
        if len(self._histories) > 2000:
            self._histories.clear()

    def note(self) -> None:
        self.entered = True

    def record(self) -> None:
        first, self.entered = not self.entered, True
        if self._busy:
            return
        frame = sys._getframe(1)
        caller = frame.f_back
        while caller:
            if caller.f_code is frame.f_code:
                return  # only outermost calls
            caller = caller.f_back
        self._count += 1
        wanted = self._count <= self._keep or self._chance() * self._count < self._keep / 4
        if not wanted and not (first and self._chance() * self._count < 20 * self._keep):
            return
        self._busy = True
        try:
            self._record(frame)
        except Exception as error:
            self.send({"unrecorded": f"{type(error).__name__}: {error}"[:200]})
        finally:
            self._busy = False

    def _meet(self, namespace: dict[str, Any]) -> None:
        found = sys.modules.get(namespace.get("__name__", ""))
        if found is not None and vars(found) is namespace and found is not loader.module:
            loader.module, self._original = found, None
        if self._modules != len(sys.modules):
            self._modules, self._known = len(sys.modules), names.singletons()

    def _record(self, frame: types.FrameType) -> None:
        self._meet(frame.f_globals)
        if self._original is None:
            self._original = Original()
            self.send({"module": loader.module.__name__, "path": sys.path})
        values = frame.f_locals
        given = {
            each.name: values[each.name]
            for each in self._original.parameters
            if values[each.name] is not each.default
        }
        live: list[Any] = []
        view = Encoder(self._known, live)
        if self._nodes > NODE_BUDGET:
            view.nodes = MAX_NODES - 300
        try:
            arguments = [["arg", name, [view.encode(value)]] for name, value in given.items()]
        except (TooLarge, RecursionError):
            live, view = [], Encoder({})
            arguments = [["arg", name, [_kept_live(value, live)]] for name, value in given.items()]
        self._nodes += view.nodes
        message: dict[str, Any] = {"call": ["call", None, arguments]}
        history = self._histories.get(id(next(iter(given.values()), None)))
        if history and self._original.binding in ("method", "property"):
            message["history"] = history[1]
        homes = {name.partition(":")[0] for name in view.used_names}
        of_tests = any(
            home == "__main__" or loader.is_test_module(sys.modules.get(home)) for home in homes
        )
        if live:
            if not self._deserves_site(wire.dumps(arguments)):
                return
            message["call"][1] = self._park(live)
        else:
            if not self._parked and self._free and self._plain_sites < PLAIN_SITES:
                self._plain_sites += 1
                self._park([])
            message["near"] = self._last_site
            message["call"][1] = self._last_site if of_tests else None
        self.send(message)

    def _deserves_site(self, call: str) -> bool:
        """Sites are few, so spread them over tests and over calls that look different."""
        if not self._free or len(self._parked) >= 8 or self._live_calls.get(call, 0) >= 2:
            return False
        if call in self._live_calls and len(self._free) < sites.COUNT // 2:
            return False
        self._live_calls[call] = self._live_calls.get(call, 0) + 1
        return True

    def _park(self, live: list[Any]) -> int:
        number: int = self._free.pop(0)
        self._parked.append(number)
        self._last_site = number
        sites.park(number, live, self.request["fd"], self._settle)
        return number

    def _settle(self) -> None:
        for cls, name, method in self._unwrapped:
            setattr(cls, name, method)
        ground.settle()

    def follow(self, module: Any) -> None:
        """Log how each object of the target's class is made, so that it can be made otherwise."""
        *owners, _ = loader.setup["name"].split(".")
        with contextlib.suppress(Exception):
            cls = functools.reduce(getattr, owners, module) if owners else None
            for name in dir(cls) if isinstance(cls, type) else ():
                method = inspect.getattr_static(cls, name)
                public = name in ("__init__", "__setitem__") or not name.startswith("_")
                if public and _is_plain_method(method) and isinstance(cls, type):
                    owner = next(each for each in cls.__mro__ if name in vars(each))
                    self._unwrapped.append((owner, name, method))
                    setattr(owner, name, self._logging(method, name, cls, vars(module)))

    def _logging(self, method: Any, name: str, cls: type, namespace: dict[str, Any]) -> Any:
        signature = inspect.signature(method)
        own = name == loader.setup["name"].rpartition(".")[2]

        @functools.wraps(method)
        def logged(*args: Any, **kwargs: Any) -> Any:
            me = args[0] if args else None
            known = name == "__init__" or id(me) in self._histories
            if self._busy or not known or id(me) in _inside or not isinstance(me, cls):
                return method(*args, **kwargs)
            arguments = self._arguments(signature, args, kwargs, namespace)
            _inside.add(id(me))
            try:
                result = method(*args, **kwargs)
            finally:
                _inside.discard(id(me))
            log = self._histories.get(id(me), (me, []))[1]
            if arguments is None or len(log) > MAX_HISTORY:
                self._histories.pop(id(me), None)
            elif name == "__init__":
                self._histories[id(me)] = (me, [["method", name, arguments]])
            elif not own:
                log.append(["method", name, arguments])
            return result

        return logged

    def _arguments(self, signature: Any, args: Any, kwargs: Any, namespace: Any) -> Any:
        if self._count > 5 * self._keep or len(self._histories) > 5000:
            return None
        self._busy = True
        try:
            self._meet(namespace)
            live: list[Any] = []
            view = Encoder(self._known, live)
            view.nodes = MAX_NODES - 20_000
            given = list(signature.bind(*args, **kwargs).arguments.items())[1:]
            arguments = [["arg", name, [view.encode(value)]] for name, value in given]
        except Exception:
            return None
        finally:
            self._busy = False
        return None if live else arguments


_inside: set[int] = set()  # objects with a logged method under way


def _is_plain_method(method: Any) -> bool:
    lazy = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
    if type(method) is not types.FunctionType or method.__code__.co_flags & lazy:
        return False
    generated = method.__code__.co_filename.startswith("<")
    return generated or loader.in_project(method.__code__.co_filename)


def _kept_live(value: Any, live: list[Any]) -> Any:
    if value is None or type(value) in (bool, float, str):
        return value
    if type(value) is int and abs(value) < 2**64:
        return value
    live.append(value)
    return ["live", [len(live) - 1, type(value).__name__, False], []]
