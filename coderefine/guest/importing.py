"""Imports the project's modules: to see what that does and offers, or to run inputs afterwards."""

from __future__ import annotations

import contextlib
import importlib.machinery
import os
import sys
import types
from collections.abc import Iterator
from typing import Any, Callable

from ..wire.messages import Cost, Imported, Inspect, Inspected, Load, Loaded
from . import deadlocks, forks, masks, offers, pins, probes, project, steps, surroundings
from .effects import databases
from .effects.effect import notes
from .effects.kinds import EFFECTS
from .encoder import Encoder

_AT_IMPORT = ("stdout", "stderr", "logs", "warnings", "files", "environment", "process")


def watch_from_now() -> None:
    """Before the project is imported, so that it never holds the real clock, locks or drivers."""
    project.enter()
    project.use_temporary_folder("start")  # not the one that other guests empty for each input
    surroundings.watch()
    pins.install()
    deadlocks.watch()
    for effect in EFFECTS:
        effect.install()


def load(request: Load, send: forks.Send, stay: Callable[[], None]) -> None:
    from . import observer, timer  # noqa: F401 - so that no fork has to

    watch_from_now()
    search_path = (x.replace(masks.SCRATCH, project.setup.scratch) for x in request.search_path)
    sys.path += [path for path in search_path if path not in sys.path]
    costs, loaded = _time_bodies(), []
    for module in request.modules:
        sys.argv = [module.path]
        try:
            loaded.append(Imported(module.path, project.load(module).__name__, ()))
        except BaseException as error:
            send(surroundings.failure(error))
    send(Loaded(tuple(loaded), tuple(Cost(*x) for x in costs.items()), steps.peak_memory()))
    databases.preload()


def _time_bodies() -> dict[str, float]:
    """What each module's own statements cost, without compiling them or what they import."""
    loader: Any = importlib.machinery.SourceFileLoader
    execute, get_code = loader.exec_module, loader.get_code
    costs: dict[str, float] = {}
    excluded = [0.0]

    def timed(work: Callable[[], Any], name: str = "") -> Any:
        started, before = pins.cpu(), sum(excluded)
        try:
            return work()
        finally:
            spent = pins.cpu() - started
            if name:
                costs[name] = spent - (sum(excluded) - before)
            excluded[:] = [before + spent]

    def exec_module(source: Any, module: types.ModuleType) -> None:
        is_counted = project.in_project(source.path) or "-packages" in source.path
        timed(lambda: execute(source, module), module.__name__ * is_counted)

    loader.exec_module = exec_module
    loader.get_code = lambda source, name: timed(lambda: get_code(source, name))
    return costs


def inspect_module(request: Inspect, send: forks.Send) -> None:
    watch_from_now()
    effects = [each for each in EFFECTS if each.kind in _AT_IMPORT]
    for effect in effects:
        effect.open()
        effect.start(thorough=False)
    sys.argv = [request.module.path]
    notes.is_active = True
    try:
        with _lines_run(request) as lines:
            module = project.load(request.module)
    except BaseException as error:
        notes.is_active = False
        send(surroundings.failure(error))
        return
    notes.is_active = False
    done = [(x.kind, change.name, change.value) for x in effects for change in x.changes()]
    for effect in effects:
        effect.undo()
    output = masks.text_of(Encoder({}).whole(done))
    loaded = tuple(map(project.path_of, project.source_modules()))
    eager = set(vars(module))
    _ask_for(module, request.expected)
    reached = tuple(probes.reached)
    offered, found = tuple(offers.offers_of(module)), tuple(offers.public_globals())
    told = tuple(offers.traits_of(module, eager))
    send(Inspected(module.__name__, offered, found, output, reached, told, tuple(lines), loaded))


def _ask_for(module: types.ModuleType, expected: tuple[str, ...]) -> None:
    """A module's `__getattr__` may make a name only when it is first wanted."""
    own = vars(module)
    if "__getattr__" not in own:
        return
    for name in (*own.get("__all__", ()), *expected, "_no_such_name"):
        with contextlib.suppress(Exception):
            own[name] = getattr(module, name)
    with contextlib.suppress(Exception):
        dir(module)  # so that a new `__dir__` has run


@contextlib.contextmanager
def _lines_run(request: Inspect) -> Iterator[set[int]]:
    lines: set[int] = set()
    if not request.lines:  # tracing slows every call that the import makes
        yield lines
        return
    ending = os.sep + request.module.path

    def trace(frame: types.FrameType, event: str, _: Any) -> Any:
        if not frame.f_code.co_filename.endswith(ending):
            return None
        lines.update({frame.f_lineno}.intersection(request.lines) if event == "line" else ())
        return trace

    sys.settrace(trace)
    try:
        yield lines
    finally:
        sys.settrace(None)
