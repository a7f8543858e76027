"""The project's tests: which pass on the original, and whether a patch fails any."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from coderefine.errors import CoderefineError
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.scope import Scope
from coderefine.judge.trees.guests import DONE, Pending, Reply
from coderefine.judge.trees.tree import Tree
from coderefine.judge.trees.workspace import Workspace
from coderefine.judge.verdict import FailedTest
from coderefine.source.modules import stem_of
from coderefine.source.target import Target
from coderefine.wire import messages
from coderefine.wire.messages import NotCollected, RunTests, TestEnded, TestStarted

PATIENCE = 120.0  # seconds for one test of the original
# For a run of the patch that starts beside the original's, before any test's time is known. One
# that it cuts short is made again, so an endless loop need not cost minutes.
FIRST_PATIENCE = 15.0
FEW_FILES = 25
MAX_STOPS = 4  # tests that may hang or kill the interpreter before the run is given up
REPEATS = 12  # a test that fails one time in three passes this many in a row once in 130
SUSPECTS_AT_ONCE = 3
MAX_REPORTED = 20  # failed tests
COLLECTION = "collection"
DOCTEST = "doctest::"
_LACKS_A_NAME = re.compile("^(Attribute|Import|Name|Type)Error")
_SETTINGS = (
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
)


def file_of(test: str) -> str:
    path, _, _ = test.partition("::")
    return path


def function_of(test: str) -> str:
    """Its id without the case."""
    function, _, _ = test.partition("[")
    return function


class Stop(NamedTuple):
    """Where a run ended early."""

    test: str
    how: str


@dataclass
class Run:
    tests: dict[str, TestEnded] = field(default_factory=dict)
    not_collected: list[NotCollected] = field(default_factory=list)
    stopped: Stop | None = None
    reply: Reply = field(default_factory=Reply)

    @classmethod
    def of(cls, reply: Reply) -> "Run":
        run = cls({x.test: x for x in reply.all(TestEnded)}, reply.all(NotCollected), None, reply)
        if reply.status != DONE:
            *_, last = [TestStarted(COLLECTION), *reply.all(TestStarted)]
            run.stopped = Stop(last.test, reply.status)
        return run

    @property
    def passed(self) -> set[str]:
        return {name for name, each in self.tests.items() if each.outcome == messages.PASSED}

    def reaching(self, probes: Collection[int] | None = None) -> set[str]:
        def reaches(test: TestEnded) -> bool:
            return any(probes is None or each in probes for each in test.reached)

        return {name for name, each in self.tests.items() if reaches(each)}

    @property
    def slowest(self) -> float:
        return max((each.seconds for each in self.tests.values()), default=0)

    def why_not_passed(self, test: str) -> str:
        if test in self.tests:
            has_failed = self.tests[test].outcome == messages.FAILED
            return self.tests[test].message[:600] if has_failed else "it is now skipped"
        causes = [f": {each.failure.text}" for each in self.not_collected]
        return "it no longer runs" + "".join(causes[:1])

    def refusal(self, failed: Sequence[str]) -> Refusal:
        failures = tuple(FailedTest(x, self.why_not_passed(x)) for x in failed[:MAX_REPORTED])
        return Refusal(Code.TEST_FAILS, failed=failures, count=len(failed))


def whole_suite(workspace: Workspace) -> RunTests:
    paths = []
    for given in workspace.options.tests:
        path, mark, rest = given.partition("::")
        inside = os.path.relpath(os.path.realpath(workspace.root / path), workspace.root)
        if inside.startswith("..") or not (workspace.copy.folder / inside).exists():
            raise CoderefineError(f"--tests names {path}, which is not in the project; check it.")
        paths.append(inside + mark + rest)
    return RunTests(tuple(paths), has_tests=workspace.may_have_tests)


def likely_files(workspace: Workspace, functions: Sequence[Target]) -> tuple[str, ...]:
    """In a large suite, the files that speak of these functions or their modules."""
    pattern = re.compile(r"(.*/)?(test[^/]*|[^/]*_test)\.py")
    files = [path for path in workspace.paths if pattern.fullmatch(path)]
    if workspace.options.tests or len(files) <= FEW_FILES:
        return ()
    texts = {path: workspace.copy.pristine(path) or b"" for path in files}
    found: dict[str, None] = {}
    for function in functions:
        words = [*reversed(function.name.split(".")), stem_of(function.file.path)]
        for word in (each for each in words if not each.startswith("__")):
            named = re.compile(rb"\b%s\b" % re.escape(word.encode()))
            if mentioning := [path for path, text in texts.items() if named.search(text)]:
                found.update(dict.fromkeys(mentioning[:FEW_FILES]))
                break
    return tuple(found)


class Suite:
    """The original's tests, run once for every patch to these functions."""

    def __init__(self, tree: Tree, functions: Sequence[Target]) -> None:
        self._tree = tree
        documented = {x.file.path for x in functions if ">>>" in x.file.text}
        self.whole = whole_suite(tree.workspace)._replace(
            doctests=tuple(map(tree.module, sorted(documented))),
            functions=tuple(each.node.name for each in functions),
        )
        likely = likely_files(tree.workspace, functions)
        self.request = self.whole._replace(paths=likely) if likely else self.whole
        self.stops: dict[str, str] = {}  # tests that hang or kill the interpreter, and which
        self._pending = tree.once(tree.runner, self.request._replace(record=True), PATIENCE)
        self._runs: dict[RunTests, Run] = {}

    @property
    def first(self) -> Run:
        """The run in which calls were recorded."""
        if self.request not in self._runs:
            run = self._finished(self.request._replace(record=True), self._pending)
            if not run.reaching() and self.request != self.whole:
                self.request = self.whole
                run = self._finished(self.whole._replace(record=True))
            self._runs[self.request] = run
            self._tree.workspace.copy.tidy()
        return self._runs[self.request]

    def _finished(self, request: RunTests, pending: Pending | None = None) -> Run:
        runner = self._tree.runner
        run = Run.of((pending or runner().start(self.without_stops(request), PATIENCE)).result())
        while run.stopped and len(self.stops) < MAX_STOPS:
            test, how = run.stopped
            if test == COLLECTION:
                break
            self.stops[test] = how
            run = Run.of(runner().ask(self.without_stops(request), PATIENCE))
        return run

    def without_stops(self, request: RunTests) -> RunTests:
        return request._replace(skip=tuple(self.stops))

    def run(self, request: RunTests, *, again: bool = False) -> Run:
        if again or request not in self._runs:
            with self._tree.workspace.changed({}):
                run = self._finished(request)
            return self._runs.setdefault(request, run) if not again else run
        return self._runs[request]

    def outcomes_alone(self, tree: Tree | None, tests: Sequence[str]) -> dict[str, set[str]]:
        """How each ends when run by itself again and again; with no tree, on the original."""
        paths = tuple(dict.fromkeys(map(file_of, tests)))
        request = RunTests(paths, only=tuple(tests), repeats=REPEATS)
        found: dict[str, set[str]] = {test: set() for test in tests}
        for each in (tree or self._tree).runner().ask(request, PATIENCE).all(TestEnded):
            found.setdefault(each.test, set()).add(each.outcome)
        return found


class Check:
    """One patch's way through the tests."""

    def __init__(self, suite: Suite, patched: Tree, scope: Scope) -> None:
        self._suite, self._patched, self._edited = suite, patched, scope.tests
        self._may_deselect = any(os.path.basename(path) in _SETTINGS for path in scope.files)
        old = map(scope.modules.file, (x for x in scope.tests if x in scope.modules.paths))
        self._spawning = {x.path: scope.modules.read(x.path) for x in old if "subprocess" in x.text}
        self.request: RunTests | None = None
        self._pending: Pending | None = None
        self.run = Run()
        self.before = Run()  # the original's fullest run, of those that were needed
        self.flaky: set[str] = set()
        self._unsteady: list[str] = []  # flaky with the patch alone

    @property
    def is_whole(self) -> bool:
        return self.request == self._suite.whole

    def start(self, *, whole: bool, patience: float) -> None:
        request = self._suite.whole if whole else self._suite.request
        if request != self.request and not self.is_whole:
            self.request, self._patience = request, patience
            self._pending = self._start()

    def _start(self) -> Pending:
        assert self.request
        folder = self._patched.workspace.copy.folder
        paths = [x for x in self.request.paths if (folder / file_of(x)).exists()]
        if self.request.paths and not self._patched.workspace.options.tests:
            paths += [x for x in self._edited if x.endswith(".py") and (folder / x).is_file()]
        request = self._suite.without_stops(self.request)._replace(
            paths=tuple(dict.fromkeys(paths))
        )
        has_tests = request.has_tests or bool(self._edited)
        return self._patched.runner().start(request._replace(has_tests=has_tests), self._patience)

    def finish(self) -> None:
        """Raises the refusal, if a test is broken."""
        if not self._pending or not self.request:
            return
        self.before = self._suite.first
        self.run, self._pending = Run.of(self._pending.result()), None
        is_troubled = len(self.run.passed) < len(self.run.tests) or self.run.not_collected
        if is_troubled or self.run.stopped or self._may_deselect:
            self.before = self._suite.run(self.request)
        if self.run.stopped:  # once more, in case it was the original's fault, or a busy machine
            self._patience = self._patience_for(*self.run.stopped)
            self.run = Run.of(self._start().result())
        suspects = self._suspects()
        if failed := self._confirmed(suspects):
            raise self.run.refusal(failed)
        if self.run.stopped and not self.before.stopped:
            test, how = self.run.stopped
            what = "does not finish" if how == "hung" else "breaks the test run"
            raise Refusal(Code.CRASHES, what=f"{what} in {test}")
        for test in self._unsteady:
            raise Refusal(Code.TEST_UNSTEADY, test=test)
        self._run_old_versions()

    def _patience_for(self, test: str, how: str) -> float:
        """Of a run that stopped there, now that the original's times are known."""
        is_known = test in self.before.tests and how == "hung"
        needed = min(PATIENCE, 10 * self.before.slowest) if is_known else PATIENCE
        return max(self._patience, needed)

    def _run_old_versions(self) -> None:
        """Of edited tests that start a process: no scenario sees what the patch does in there."""
        old, self._spawning = self._spawning, {}
        if not old:
            return
        before = self._suite.run(self._suite.whole)
        tests = sorted(x for x in before.passed - before.reaching() if file_of(x) in old)
        with self._patched.workspace.changed(old):
            request = RunTests(tuple(old), only=tuple(tests))
            run = Run.of(self._patched.runner().ask(request, PATIENCE)) if tests else Run()
            # One may well fail for want of a private name.
            lost = (x for x in run.tests.values() if x.outcome == messages.FAILED)
            failed = [x.test for x in lost if not _LACKS_A_NAME.search(x.message)]
            again = (
                self._suite.outcomes_alone(self._patched, failed[:SUSPECTS_AT_ONCE])
                if failed
                else {}
            )
        if {messages.FAILED} in again.values():
            raise run.refusal(failed)

    def _suspects(self) -> list[str]:
        before, now = (Counter(map(function_of, each.passed)) for each in (self.before, self.run))

        def is_retired(test: str) -> bool:
            is_gone = test not in self.run.tests and not self.run.not_collected
            # A case may be named after the time, or a random value.
            is_renamed = "[" in test and now[function_of(test)] >= before[function_of(test)]
            is_edited = file_of(test) in self._edited
            return is_gone and (is_edited or test.startswith(DOCTEST) or is_renamed)

        lost = {x for x in self.before.passed - self.run.passed if not is_retired(x)}
        lost |= {x for x, each in self.run.tests.items() if each.outcome == messages.FAILED}
        lost -= self.before.tests.keys() - self.before.passed
        reaching = self.run.reaching()
        found = lost & self.run.tests.keys() if self.run.stopped else lost
        return sorted(found, key=lambda test: (test not in reaching, test))

    def _confirmed(self, suspects: list[str]) -> list[str]:
        """A flaky test is not counted as broken."""
        for tests in (suspects[:SUSPECTS_AT_ONCE], suspects[SUSPECTS_AT_ONCE:]):
            if tests and any(self._is_broken(*each) for each in self._with_outcomes(tests)):
                return [test for test in suspects if test not in self.flaky]
        return []

    def _with_outcomes(self, tests: list[str]) -> list[tuple[str, set[str], set[str]]]:
        ran = [x for x in tests if x in self.run.tests and not x.startswith(DOCTEST)]
        now = self._suite.outcomes_alone(self._patched, ran) if ran else {}
        reaching = self.run.reaching()
        old = [x for x in ran if (len(now[x]) == 1 or x in reaching) and x in self.before.tests]
        before = self._suite.outcomes_alone(None, old) if old else {}
        self._unsteady += [x for x in old if len(now[x]) > 1 and before[x] == {messages.PASSED}]
        self.flaky.update(x for x in ran if max(len(now[x]), len(before.get(x, ()))) > 1)
        return [(x, before.get(x, set()), now.get(x, set())) for x in tests if x not in self.flaky]

    def _is_broken(self, test: str, before: set[str], now: set[str]) -> bool:
        if messages.PASSED not in now and before <= {messages.PASSED}:
            return True
        # It depends on the tests before it, so only whole runs can tell.
        assert self.request
        # Even if it runs none of the patch: an earlier test may have, and left something behind.
        for _ in range(2 if test in self.run.reaching() else 3):
            passes = test in Run.of(self._start().result()).passed
            if passes or test not in self._suite.run(self.request, again=True).passed:
                self.flaky.add(test)
                return False
        return True
