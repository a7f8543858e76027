"""Runs the project's tests and doctests, and reports each as it ends."""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import os
import random
from functools import partial
from typing import TYPE_CHECKING

from ..wire import messages
from ..wire.messages import NotCollected, RunTests, TestEnded, TestStarted
from . import forks, pins, probes, profiler, project, surroundings, with_django
from .recorder import Recorder
from .with_pytest import Pytest

if TYPE_CHECKING:
    from .with_unittest import Unittest

_REPEAT_SECONDS = 3.0  # for one test; a slow one is repeated less
_REPEAT_PATIENCE = 120  # seconds, for one run of it
_MESSAGE_START, _MESSAGE_END = 3000, 1000  # what is kept of a longer one


def preload() -> None:
    """In the server, so that each run starts from a fork that has already paid for it."""
    gc.disable()
    with contextlib.suppress(Exception):
        importlib.import_module("pytest")


def prepare(request: RunTests) -> None:
    if request.has_tests:
        preload()


def when_idle(request: RunTests) -> None:
    """This guest will most likely go on to run inputs, and that should not wait for imports."""
    from . import importing, observer, timer  # noqa: F401


def runner_for(paths: tuple[str, ...], temporary: str) -> Pytest | Unittest:
    more_files = with_django.set_up()
    if importlib.util.find_spec("pytest"):
        return Pytest(paths, os.path.join(project.setup.scratch, "tmp", temporary), more_files)
    from .with_unittest import Unittest

    return Unittest(paths)


class Reporter:
    def __init__(self, request: RunTests, send: forks.Send, recorder: Recorder | None) -> None:
        self._send, self._recorder = send, recorder
        self._only = None if request.only is None else set(request.only)
        self._skip = set(request.skip)
        self._started = pins.wall()
        self.outcome, self.needs_messages = "", not request.profile

    def wants(self, test: str) -> bool:
        return test not in self._skip and (self._only is None or test in self._only)

    def start(self, test: str) -> None:
        probes.reached.clear()
        surroundings.clear()
        if self._recorder:
            self._recorder.next_test()
        self._send(TestStarted(test))
        self._started = pins.wall()

    def end(
        self, test: str, outcome: str, message: str = "", *, by_assertion: bool = False
    ) -> None:
        self.outcome, seconds = outcome, pins.wall() - self._started
        if len(message) > _MESSAGE_START + _MESSAGE_END:  # a traceback's cause is at its end
            message = f"{message[:_MESSAGE_START]} … {message[-_MESSAGE_END:]}"
        ended = TestEnded(test, outcome, message, seconds, tuple(probes.reached), by_assertion)
        if outcome != messages.PASSED:
            variables, denied = tuple(surroundings.variables), tuple(surroundings.denied)
            ended = ended._replace(
                variables=variables, files=surroundings.unreadable(), denied=denied
            )
        self._send(ended)

    def not_collected(self, path: str, kind: str, text: str) -> None:
        self._send(NotCollected(path, messages.Failure(kind, text, tuple(surroundings.variables))))


def run_tests(request: RunTests, send: forks.Send) -> None:
    if not request.is_probed:
        probes.by_file.clear()
    project.enter()
    surroundings.watch()
    surroundings.watch_files()
    reporter = Reporter(request, send, Recorder(send) if request.record else None)
    random.seed(0)
    with profiler.profiling(send) if request.profile else contextlib.nullcontext():
        runner = runner_for(request.paths, "tests") if request.has_tests else None
        if runner and request.repeats:
            runner.collect(lambda _: _repeat(runner, request, reporter))
        elif runner:
            runner.run(reporter)
        for module in request.doctests:
            from .with_doctest import run_doctests  # slow to import, and seldom needed

            run_doctests(reporter, module, request)


def _repeat(runner: Pytest | Unittest, request: RunTests, reporter: Reporter) -> None:
    """Each time in a new fork, so that no run leaves anything for the next."""

    def once(test: str) -> None:
        runner.run_one(test, reporter)
        if reporter.outcome == messages.PASSED:
            forks.count_piece()

    for test in request.only or ():
        passes: set[int] = set()
        deadline = pins.wall() + _REPEAT_SECONDS
        for turn in range(request.repeats):
            if len(passes) > 1 or (turn > 1 and pins.wall() > deadline):
                break
            fork = forks.Fork(partial(once, test))
            fork.wait(_REPEAT_PATIENCE)
            passes.add(fork.pieces)
