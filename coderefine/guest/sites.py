"""Takes a fork to where an input starts: a loaded module, or the first line of a test's body."""

from __future__ import annotations

import contextlib
import sys
import types
from typing import Any, Callable

from ..wire.messages import Collect
from ..wire.observation import Site
from . import forks, loop, project
from .effects import databases
from .set_up import SetUp
from .steps import Scope

_runner: list[Any] = []  # once the tests are collected


def prepare(request: Collect) -> None:
    import unittest  # noqa: F401 - for `at`, in every fork

    from . import suites

    suites.preload()


def collect(request: Collect, send: forks.Send, stay: Callable[[], None]) -> None:
    from . import importing, suites

    importing.watch_from_now()

    def collected(runner: Any) -> None:
        _runner.append(runner)
        databases.preload()
        for test in request.tests:
            with contextlib.suppress(Exception):
                send(runner.describe(test))
        stay()

    suites.runner_for(request.paths, "pytest").collect(collected)


def at(site: Site | None, home: str, work: Callable[[Scope], None]) -> None:
    project.empty_temporary_folder()
    if site is None:
        work(Scope(vars(project.modules[home]) if home else {"__name__": "__main__"}, {}))
        return
    import unittest

    (runner,) = _runner
    body = runner.body_of(site.test)

    def arrived(frame: types.FrameType, event: str, _: Any) -> None:
        if event != "call" or frame.f_code is not body:
            return
        sys.setprofile(None)
        if "asyncio" in sys.modules:
            loop.leave_running_loop()
        given = (frame.f_globals, {**runner.fixtures_of(site.test), **frame.f_locals})
        # A fixture that the steps make must be missing, not None, if a variation drops its step.
        names, held = ({x: each[x] for x in each if x not in site.inlined} for each in given)
        scope = Scope(names, held, set_up.end())
        try:
            sys.call_tracing(work, (scope,))
        except BaseException as error:
            failures.append(error)
        raise unittest.SkipTest("so that the fixtures are torn down")

    failures: list[BaseException] = []
    set_up = SetUp()
    runner.run_to_body(site.test, site.inlined, lambda: sys.setprofile(arrived))
    for failure in failures:
        raise failure
