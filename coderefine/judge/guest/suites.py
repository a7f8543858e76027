"""Runs pytest, unittest and doctest suites, and reports each test as it ends."""

from __future__ import annotations

import doctest
import importlib.util
import os
import unittest
from typing import Any

from . import loader, pins, wire
from .record import Recorder


class Reporter:
    def __init__(self, request: wire.Request, send: wire.Send, recorder: Recorder) -> None:
        self.request, self.send, self.recorder = request, send, recorder
        self._only = None if request["only"] is None else set(request["only"])
        self._skip = set(request["skip"])
        self._started = pins.wall()

    def wants(self, name: str) -> bool:
        return name not in self._skip and (self._only is None or name in self._only)

    def start(self, name: str) -> None:
        self.recorder.next_test()
        self.send({"start": name})

    def end(self, name: str, outcome: str, message: str = "") -> None:
        before, self._started = self._started, pins.wall()
        self.send(
            {
                "test": name,
                "outcome": outcome,
                "message": message[:600],
                "reached": self.recorder.entered,
                "seconds": self._started - before,
            }
        )


def run_pytest(reporter: Reporter) -> None:
    import pytest

    def name_of(item: Any) -> str:
        path = os.path.relpath(
            str(getattr(item, "path", None) or item.fspath), loader.setup["copy"]
        )
        return f"{path}::{item.nodeid.partition('::')[2]}"

    class Plugin:
        def __init__(self) -> None:
            self.names: dict[str, str] = {}
            self.outcome = ("passed", "")

        @pytest.hookimpl(tryfirst=True)
        def pytest_cmdline_main(self, config: Any) -> None:
            # Other processes could not tell us what ran, and every test's outcome is wanted.
            vars(config.option).update(numprocesses=0, dist="no", tx=[], maxfail=0)

        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            self.names = {item.nodeid: name_of(item) for item in items}
            items[:] = [item for item in items if reporter.wants(self.names[item.nodeid])]

        def pytest_collectreport(self, report: Any) -> None:
            lines = str(report.longrepr).strip().splitlines() if report.failed else [""]
            reporter.send({"collected": report.nodeid, "error": lines[-1][:300]})

        def pytest_runtest_logstart(self, nodeid: str) -> None:
            self.outcome = ("passed", "")
            reporter.start(self.names.get(nodeid, nodeid))

        def pytest_runtest_logreport(self, report: Any) -> None:
            if report.outcome != "passed" and self.outcome[0] != "failed":
                crash = getattr(report.longrepr, "reprcrash", None)
                self.outcome = (report.outcome, crash.message if crash else str(report.longrepr))

        def pytest_runtest_logfinish(self, nodeid: str) -> None:
            reporter.end(self.names.get(nodeid, nodeid), *self.outcome)

    args = ["-q", "--tb=line", "--no-header", "-p", "no:randomly"]
    args += ["--continue-on-collection-errors", "--basetemp", reporter.request["temp"]]
    args += ["-o", f"cache_dir={reporter.request['temp']}-cache"]
    args += ["--no-cov"] if importlib.util.find_spec("pytest_cov") else []
    status = int(pytest.main([*args, *reporter.request["paths"]], plugins=[Plugin()]))
    if status in (3, 4):
        reporter.send({"broken": status})


def run_unittest(reporter: Reporter) -> None:
    def flattened(suite: Any) -> list[Any]:
        if not isinstance(suite, unittest.TestSuite):
            return [suite]
        return [test for each in suite for test in flattened(each)]

    class Result(unittest.TestResult):
        def startTest(self, test: Any) -> None:
            self.failures, self.errors, self.skipped = [], [], []
            reporter.start(test.id())

        def stopTest(self, test: Any) -> None:
            problems = [text.strip().splitlines()[-1] for _, text in self.failures + self.errors]
            outcome = "failed" if problems else "skipped" if self.skipped else "passed"
            reporter.end(test.id(), outcome, "".join(problems[:1]))

    found: dict[str, Any] = {}
    usual = [path for path in (".", "tests", "test") if os.path.isdir(path)]
    for path in reporter.request["paths"] or usual:
        folder, pattern = (path, "test*.py") if os.path.isdir(path) else os.path.split(path)
        packaged = os.path.exists(os.path.join(folder, "__init__.py"))
        suite = unittest.TestLoader().discover(folder or ".", pattern, "." if packaged else None)
        found.update({test.id(): test for test in flattened(suite)})
    unittest.TestSuite(test for name, test in found.items() if reporter.wants(name)).run(Result())


def run_doctests(reporter: Reporter, module: Any) -> None:
    """Each example counts alone, so that one that always failed does not hide the others."""

    def prefix(test: Any) -> str:
        return f"doctest::{test.name.removeprefix(module.__name__).lstrip('.') or 'module'}["

    class Runner(doctest.DocTestRunner):
        def _name(self, test: Any, example: Any) -> str:
            at = next(at for at, each in enumerate(test.examples, 1) if each is example)
            return f"{prefix(test)}{at}]"

        def report_start(self, out: Any, test: Any, example: Any) -> None:
            reporter.start(self._name(test, example))

        def report_success(self, out: Any, test: Any, example: Any, got: str) -> None:
            reporter.end(self._name(test, example), "passed")

        def report_failure(self, out: Any, test: Any, example: Any, got: str) -> None:
            said = f"{example.source.strip()} gave {got.strip()}, not {example.want.strip()}"
            reporter.end(self._name(test, example), "failed", said)

        def report_unexpected_exception(
            self, out: Any, test: Any, example: Any, exc_info: Any
        ) -> None:
            said = f"{example.source.strip()} raised {exc_info[1]!r}"
            reporter.end(self._name(test, example), "failed", said)

    own = loader.setup["name"].rpartition(".")[2]
    try:
        tests = doctest.DocTestFinder().find(module)
    except ValueError:  # a docstring that only looks like a doctest
        return
    for test in tests:
        related = test.name.endswith(own) or any(own in each.source for each in test.examples)
        if related and not any(name.startswith(prefix(test)) for name in reporter.request["skip"]):
            Runner(verbose=False, optionflags=doctest.ELLIPSIS).run(test, out=len)
