"""Runs the workload, or calls that the user or a model wrote."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib.machinery
import io
import logging
import os
import random
import resource
import runpy
import sys
import threading
import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from ..wire.digests import digest
from ..wire.messages import ExpectWorkload, RunCode, RunWorkload, WorkloadEnded
from . import (
    forks,
    loop,
    masks,
    pins,
    preloaded,
    probes,
    profiler,
    project,
    steps,
    surroundings,
    timer,
)
from .effects.effect import Effect, notes
from .effects.kinds import BY_KIND, DATABASES, FILES
from .recorder import Recorder

# What a whole program leaves behind. Its globals and callbacks end with it.
_LASTING = ("stdout", "stderr", "files")
_WIDTH, _SHOWN, _LISTED = 300, 200, 50_000  # of its output: a line, lines in words, lines in all
_LATER_WIDTH = 30  # of a line past those in words


def run_code(request: RunCode, send: forks.Send) -> None:
    project.enter()
    surroundings.watch()
    Recorder(send)
    random.seed(0)
    try:
        scope = dict(vars(project.load(request.module)), __name__="__main__")
        try:
            expression = compile(request.code, "<call>", "eval")
        except SyntaxError:
            exec(compile(request.code, "<inputs>", "exec"), scope)
        else:
            _start(eval(expression, scope))
    except BaseException as error:
        send(surroundings.failure(error))


def _start(result: object) -> None:
    """A lazy function is entered only when its result is used."""
    if isinstance(result, types.CoroutineType):
        loop.run(result)
    elif isinstance(result, types.GeneratorType):
        next(result, None)


def expect_workload(request: ExpectWorkload, send: forks.Send) -> None:
    """Importing this module was all that there was to do."""


def run_workload(request: RunWorkload, send: forks.Send) -> None:
    project.enter()
    project.empty_temporary_folder()
    surroundings.watch()
    timer.pin_to_core(request.core)
    if request.record:
        Recorder(send, is_brief=request.is_brief)
    effects = [BY_KIND[kind] for kind in (*_LASTING, *DATABASES * request.counts_queries)]
    for effect in effects:
        effect.install()
        effect.open()
        effect.start(thorough=False)
    if request.is_hurried:
        pins.hurry()
    random.seed(0)
    gc.unfreeze()
    floor, waits = steps.peak_memory(), resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
    asked: set[str] = set()
    with contextlib.ExitStack() as instruments:
        if request.profile:
            instruments.enter_context(profiler.profiling(send))
        if request.notes_preloaded:
            instruments.enter_context(preloaded.noting(asked))
        notes.is_active = True
        started, used = pins.wall(), pins.cpu()
        try:
            with _as_a_program():
                _run(list(request.argv))
        except BaseException as error:
            if not isinstance(error, SystemExit) or error.code not in (None, 0):
                send(surroundings.failure(error))
        seconds, notes.is_active = pins.wall() - started, False
        used = pins.cpu() - used
    if resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - waits <= timer.IDLE_WAITS:
        seconds = seconds if project.setup.postgres_port else min(seconds, used)
    memory = steps.peak_memory() - floor
    output, stored = _output(), _stored(effects)
    FILES.undo()
    seconds += preloaded.seconds_for(request.pays_for)
    reached, wanted = tuple(probes.reached), tuple(sorted(asked))
    send(WorkloadEnded(seconds, memory, output, notes.queries, reached, stored, wanted))


def _output() -> str:
    _flush(vars(sys.modules["__main__"]).values())
    lasting = (each for kind in _LASTING for each in BY_KIND[kind].changes())
    text = masks.masked("\n".join(f"{x.name}{' ' * bool(x.name)}{x.value}" for x in lasting))
    return "\n".join(_abridged(text))


def _stored(effects: list[Effect]) -> tuple[tuple[str, str], ...]:
    tables = [each for effect in effects for each in effect.stored()]
    parts = (x for each in tables for x in _with_columns(each.name, each.value))
    return tuple((name, digest(masks.masked(repr(rows)))) for name, rows in parts)


@contextlib.contextmanager
def _as_a_program() -> Iterator[None]:
    """Work that is put off until the exit is still done, and takes time."""
    atexit._clear()  # of our own, though these two serve the program as well
    atexit.register(logging.shutdown)
    weakref.finalize._registered_with_atexit = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        vars(threading)["_shutdown"]()
        atexit._run_exitfuncs()


def _with_columns(name: str, rows: Any) -> Iterator[tuple[str, Any]]:
    """One that varies by itself, as a time does, must not hide the others."""
    yield name, rows
    is_table = type(rows) is list and all(type(each) is tuple for each in rows)
    for number, column in enumerate(zip(*rows) if is_table else (), 1):
        yield f"{name}, column {number},", sorted(map(repr, column))


def _flush(variables: Iterable[Any]) -> None:
    """As Python would at its exit, for a script that never closes its file."""
    for each in variables:
        with contextlib.suppress(OSError, ValueError):
            if type(each) in (io.TextIOWrapper, io.BufferedWriter):
                each.flush()


def _abridged(text: str) -> Iterator[str]:
    """Line by line, so that one which varies by itself hides no other."""
    for at, line in enumerate(text.split("\n", _LISTED)):
        width = _WIDTH if at < _SHOWN else _LATER_WIDTH
        start, *_ = line[:width].split("\n")
        yield line if line == start else f"{start}… {digest(line)}"


def _run(argv: list[str]) -> None:
    first, *rest = argv
    if first == "-m":
        sys.argv = rest
        runpy.run_module(next(iter(rest)), run_name="__main__", alter_sys=True)
        return
    script = project.in_copy(first)
    sys.argv = argv
    sys.path.insert(0, os.path.dirname(script))
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = script
    # Through the loader, so that a function in the script itself is probed too.
    code = importlib.machinery.SourceFileLoader("__main__", script).get_code("__main__")
    exec(code or "", vars(main))
