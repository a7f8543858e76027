"""Runs a module's doctests."""

from __future__ import annotations

import doctest
from typing import TYPE_CHECKING, Any

from ..wire import messages
from ..wire.messages import Module, RunTests
from . import project

if TYPE_CHECKING:
    from .suites import Reporter


def run_doctests(reporter: Reporter, module: Module, request: RunTests) -> None:
    """Each example counts alone, so that one that always failed does not hide the others."""
    try:
        loaded = project.load(module)
        tests = doctest.DocTestFinder().find(loaded)
    except Exception:  # the import is reported elsewhere; a docstring may only look like a doctest
        return
    for test in tests:
        text = test.name + "".join(each.source for each in test.examples)
        name = test.name.removeprefix(loaded.__name__).lstrip(".") or "module"
        prefix = f"doctest::{module.path}::{name}["
        is_skipped = any(each.startswith(prefix) for each in request.skip)
        if any(function in text for function in request.functions) and not is_skipped:
            _Doctests(reporter, prefix).run(test, out=len)


class _Doctests(doctest.DocTestRunner):
    def __init__(self, reporter: Reporter, prefix: str) -> None:
        super().__init__(verbose=False, optionflags=doctest.ELLIPSIS)
        self._reporter, self._prefix = reporter, prefix

    def _name(self, test: Any, example: Any) -> str:
        at = next(at for at, each in enumerate(test.examples, 1) if each is example)
        return f"{self._prefix}{at}]"

    def _fail(self, test: Any, example: Any, said: str) -> None:
        said = f"{example.source.strip()} {said}"
        self._reporter.end(self._name(test, example), messages.FAILED, said, by_assertion=True)

    def report_start(self, out: Any, test: Any, example: Any) -> None:
        self._reporter.start(self._name(test, example))

    def report_success(self, out: Any, test: Any, example: Any, got: str) -> None:
        self._reporter.end(self._name(test, example), messages.PASSED)

    def report_failure(self, out: Any, test: Any, example: Any, got: str) -> None:
        self._fail(test, example, f"gave {got.strip()}, not {example.want.strip()}")

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        _, error, _ = exc_info
        self._fail(test, example, f"raised {error!r}")
