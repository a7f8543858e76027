"""Drives the project's own pytest."""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import inspect
import io
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

from ..wire import messages
from ..wire.messages import CLASS_SET_UPS, SET_UPS, Collected, Definition, Fixture
from . import masks, names, project

if TYPE_CHECKING:
    from .suites import Reporter

_BROKEN = (3, 4)  # pytest's exit statuses for its own failure, and for bad usage


def definition(name: str, function: Any) -> Definition:
    code = body(function)
    return Definition(name, project.relative(code.co_filename), code.co_firstlineno)


def body(function: Any) -> types.CodeType:
    """The code that the project wrote, inside whatever decorates it."""
    function = getattr(getattr(function, "hypothesis", None), "inner_test", function)
    written, *_ = names.functions_in(inspect.unwrap(getattr(function, "__func__", function)))
    return written.__code__


def set_ups(cls: Any) -> Iterator[Fixture]:
    for name in (*CLASS_SET_UPS, *SET_UPS):
        with contextlib.suppress(AttributeError, ValueError):
            yield Fixture(definition(name, getattr(cls, name)), (), True, name in CLASS_SET_UPS)


def skip_set_ups(cls: Any, inlined: tuple[str, ...]) -> None:
    for name in set(SET_UPS).intersection(inlined):
        setattr(cls, name, _nothing if name.startswith("async") else lambda *_: None)


async def _nothing(*_: Any) -> None:
    pass


def _name_of(item: Any) -> str:
    """The same in both trees, though a parameter may be a file's full path."""
    _, _, name = masks.masked(item.nodeid).partition("::")
    return f"{project.relative(str(getattr(item, 'path', None) or item.fspath))}::{name}"


def _last_line(text: object) -> str:
    lines = [line for line in str(text).splitlines() if line.strip()]
    errors = [line.removeprefix("E") for line in lines if line.startswith("E ")]
    *_, last = errors or lines or [""]
    return last.strip()[:300]


class _Outcome(NamedTuple):
    word: str = messages.PASSED
    said: str = ""
    by_assertion: bool = False


class Pytest:
    def __init__(self, paths: tuple[str, ...], temporary: str, more_files: tuple[str, ...]) -> None:
        self._paths, self._temporary, self._more_files = paths, temporary, more_files
        self._items: dict[str, Any] = {}
        self._names: dict[str, str] = {}
        self._reporter: Reporter | None = None
        self._collected: Callable[[Any], None] | None = None
        self._before_body: Callable[[], None] | None = None
        self._outcome = _Outcome()
        self._crash = ""

    def run(self, reporter: Reporter) -> None:
        self._reporter = reporter
        said = io.StringIO()
        try:
            with contextlib.redirect_stderr(said):
                is_broken = self._main() in _BROKEN
        except Exception as error:  # a plug-in that fails as it loads
            is_broken = bool(said.write(f"\n{type(error).__name__}: {error}"))
        if is_broken:
            reporter.not_collected("", "pytest", _last_line(self._crash or said.getvalue()))

    def collect(self, then: Callable[[Any], None]) -> None:
        self._collected = then
        with contextlib.suppress(Exception):
            self._main()

    def _main(self) -> int:
        pytest = importlib.import_module("pytest")
        args = ["-q", "--tb=line", "--no-header", "-p", "no:randomly"]
        args += ["--continue-on-collection-errors", "--basetemp", self._temporary]
        args += ["-o", f"cache_dir={self._temporary}-cache"]
        args += ["-s"] if self._collected else []  # or a module could bind pytest's own stream
        args += ["--assert=plain"] if self._reporter and not self._reporter.needs_messages else []
        args += ["--no-cov"] if importlib.util.find_spec("pytest_cov") else []
        for name in ("pytest_cmdline_main", "pytest_runtestloop", "pytest_runtest_call"):
            pytest.hookimpl(tryfirst=True)(getattr(Pytest, name))
        return int(pytest.main([*args, *self._paths], plugins=[self]))

    def describe(self, test: str) -> Collected:
        item = self._items[test]
        fixtures = list(set_ups(item.cls))
        for name in item.fixturenames:
            with contextlib.suppress(Exception):
                fixtures.append(self._fixture(item, name))
        path, _, _ = test.partition("::")
        owner = item.cls.__qualname__ if item.cls else ""
        return Collected(test, path, owner, definition(item.name, item.obj), tuple(fixtures))

    @staticmethod
    def _fixture(item: Any, name: str) -> Fixture:
        *overridden, last = item._fixtureinfo.name2fixturedefs[name]
        is_given = name in getattr(getattr(item, "callspec", None), "params", ())
        is_simple = not (overridden or is_given or last.params)
        try:
            found = definition(name, last.func)
        except ValueError:  # a library's
            found, is_simple = Definition(name, "", 0), False
        return Fixture(found, tuple(last.argnames), is_simple, last.scope != "function")

    def body_of(self, test: str) -> types.CodeType:
        return body(self._items[test].obj)

    def fixtures_of(self, test: str) -> dict[str, Any]:
        return dict(self._items[test].funcargs or {})

    def run_to_body(self, test: str, inlined: tuple[str, ...], before: Callable[[], None]) -> None:
        item = self._items[test]
        skip_set_ups(item.cls, inlined)
        for name in set(inlined).difference(SET_UPS, CLASS_SET_UPS):
            *_, fixture = item._fixtureinfo.name2fixturedefs[name]
            fixture.func = lambda *_, **__: None
        self._before_body = before
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)

    def run_one(self, test: str, reporter: Reporter) -> None:
        self._reporter = reporter
        if test in self._items:
            self._items[test].ihook.pytest_runtest_protocol(item=self._items[test], nextitem=None)

    def pytest_cmdline_main(self, config: Any) -> None:
        # Other processes could not tell us what ran, and every test's outcome is wanted.
        vars(config.option).update(numprocesses=0, dist="no", tx=[], maxfail=0)

    def pytest_configure(self, config: Any) -> None:
        for pattern in self._more_files:
            config.addinivalue_line("python_files", pattern)

    def pytest_internalerror(self, excrepr: Any) -> None:
        self._crash = str(excrepr)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        self._names = {item.nodeid: _name_of(item) for item in items}
        self._items = {self._names[item.nodeid]: item for item in items}
        if self._reporter:
            items[:] = [item for item in items if self._reporter.wants(self._names[item.nodeid])]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and self._reporter:
            path, _, _ = report.nodeid.partition("::")
            self._reporter.not_collected(path, "collection", _last_line(report.longrepr))

    def pytest_runtestloop(self) -> bool | None:
        if not self._collected:
            return None
        self._collected(self)
        return True

    def pytest_sessionfinish(self) -> None:
        gc.freeze()  # pytest would search all its objects for garbage, in a fork about to end

    def pytest_runtest_call(self) -> None:
        if self._before_body:
            self._before_body()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._outcome = _Outcome()
        if self._reporter:
            self._reporter.start(self._names.get(nodeid, nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        has_failed = self._outcome.word == messages.FAILED
        if report.outcome in (messages.FAILED, messages.SKIPPED) and not has_failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            said = crash.message if crash else _last_line(report.longrepr)
            is_assertion = said.startswith(("assert", "AssertionError", "Failed:", "[XPASS"))
            self._outcome = _Outcome(report.outcome, said, is_assertion)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        outcome, said, is_assertion = self._outcome
        if self._reporter:
            self._reporter.end(
                self._names.get(nodeid, nodeid), outcome, said, by_assertion=is_assertion
            )
