"""Runs the tests where the project's interpreter has no pytest."""

from __future__ import annotations

import glob
import os
import re
import types
import unittest
from typing import TYPE_CHECKING, Any, Callable

from ..wire import messages
from ..wire.messages import Collected
from . import project, with_pytest

if TYPE_CHECKING:
    from .suites import Reporter


def _flattened(suite: Any) -> list[Any]:
    if not isinstance(suite, unittest.TestSuite):
        return [suite]
    return [test for each in suite for test in _flattened(each)]


def _name_of(test: Any) -> str:
    file = project.file_of_class(type(test))
    if not project.in_project(file):
        return str(test.id())
    return f"{project.relative(file)}::{type(test).__qualname__}::{test._testMethodName}"


class _Result(unittest.TestResult):
    def __init__(self, reporter: Reporter) -> None:
        super().__init__()
        self._reporter = reporter

    def startTest(self, test: Any) -> None:
        self.failures, self.errors, self.skipped = [], [], []
        self._reporter.start(_name_of(test))

    def stopTest(self, test: Any) -> None:
        outcome = messages.SKIPPED if self.skipped else messages.PASSED
        said = ""
        for _, text in self.failures + self.errors:
            outcome, (*_, said) = messages.FAILED, text.strip().splitlines()
        self._reporter.end(_name_of(test), outcome, said, by_assertion=not self.errors)


class Unittest:
    def __init__(self, paths: tuple[str, ...]) -> None:
        usual = [path for path in (".", "tests", "test") if os.path.isdir(path)]
        self._paths = [path.partition("::")[0] for path in paths] or usual
        self._tests: dict[str, Any] = {}

    def _discover(self) -> None:
        for path in self._paths:
            folder, pattern = (path, "test*.py") if os.path.isdir(path) else os.path.split(path)
            top = "." if os.path.exists(os.path.join(folder, "__init__.py")) else None
            suite = unittest.TestLoader().discover(folder or ".", pattern, top)
            self._tests.update({_name_of(test): test for test in _flattened(suite)})

    def run(self, reporter: Reporter) -> None:
        self._discover()
        for path in self._files_for_pytest():
            reporter.not_collected(path, "no pytest", "")
        wanted = [test for name, test in self._tests.items() if reporter.wants(name)]
        unittest.TestSuite(wanted).run(_Result(reporter))

    def _files_for_pytest(self) -> list[str]:
        files = {x for path in self._paths for x in glob.glob(f"{path}/**/*.py", recursive=True)}
        files.update(path for path in self._paths if os.path.isfile(path))
        found = []
        for file in sorted(map(os.path.normpath, files)):
            if re.fullmatch(r"test_.*|.*_test\.py", os.path.basename(file)):
                with open(file, "rb") as source:
                    pattern = rb"(?m)^((async )?def test|class Test\w*:|import pytest)"
                    found += [file] * bool(re.search(pattern, source.read()))
        return sorted(set(found))

    def collect(self, then: Callable[[Any], None]) -> None:
        self._discover()
        then(self)

    def _method(self, test: str) -> Any:
        return getattr(self._tests[test], self._tests[test]._testMethodName)

    def describe(self, test: str) -> Collected:
        path, owner, name = test.split("::")
        set_ups = tuple(with_pytest.set_ups(type(self._tests[test])))
        return Collected(
            test, path, owner, with_pytest.definition(name, self._method(test)), set_ups
        )

    def body_of(self, test: str) -> types.CodeType:
        return with_pytest.body(self._method(test))

    def fixtures_of(self, test: str) -> dict[str, Any]:
        return {}

    def run_to_body(self, test: str, inlined: tuple[str, ...], before: Callable[[], None]) -> None:
        with_pytest.skip_set_ups(type(self._tests[test]), inlined)
        before()
        unittest.TestSuite([self._tests[test]]).run(unittest.TestResult())

    def run_one(self, test: str, reporter: Reporter) -> None:
        if test in self._tests:
            unittest.TestSuite([self._tests[test]]).run(_Result(reporter))
