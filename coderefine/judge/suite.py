"""The project's tests: which of them reach the target, and whether a candidate fails any."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.judge.verdict import FailedTest
from coderefine.judge.worker import Message, Reply, Worker
from coderefine.judge.workspace import Workspace
from coderefine.source.target import Target

PATIENCE = 120.0  # seconds for one test of the original
QUICK = 2.0  # a suite this short is always run whole
FEW_FILES = 25


@dataclass(frozen=True)
class Selection:
    paths: tuple[str, ...]
    only: tuple[str, ...] | None = None


@dataclass
class Run:
    outcomes: dict[str, str] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    reaching: set[str] = field(default_factory=set)
    stopped: tuple[str, str] | None = None  # the test in which the run ended early, and how
    errors: list[str] = field(default_factory=list)  # of collection
    slowest: float = 0.0
    seconds: float = 0.0
    said: list[Message] = field(default_factory=list)

    @property
    def passed(self) -> set[str]:
        return {name for name, outcome in self.outcomes.items() if outcome == "passed"}

    def add(self, reply: Reply) -> None:
        current = "collection"
        for message in reply.messages:
            if "start" in message:
                current = str(message["start"])
            elif "test" in message:
                name = str(message["test"])
                self.outcomes[name] = str(message.get("outcome"))
                self.messages[name] = str(message.get("message"))
                if isinstance(seconds := message.get("seconds"), float):
                    self.slowest = max(self.slowest, min(seconds, PATIENCE))
                    self.seconds += seconds
                if message.get("reached"):
                    self.reaching.add(name)
            elif message.get("error") or message.get("failure"):
                self.errors.append(str(message.get("error") or message["failure"]))
            else:
                self.said.append(message)
        if reply.status != "done":
            self.stopped = (current, reply.status)


@dataclass(frozen=True)
class Checked:
    passed: int = 0
    reaching: int = 0
    whole: bool = False
    failed: tuple[FailedTest, ...] = ()
    stopped: tuple[str, str] | None = None


class Suite:
    def __init__(self, workspace: Workspace, worker: Worker, target: Target | None) -> None:
        self._workspace, self._worker, self._target = workspace, worker, target
        self._whole = Selection(_given_paths(workspace))
        self._selection = self._whole
        self._skip: list[str] = []  # tests that hang or kill the interpreter with no change made
        self.first = Run()

    def record(self, sites: list[int]) -> None:
        """Run the original's tests, recording calls. Uses up some of the free `sites`."""
        assert self._target
        likely = self._likely_files(self._target)
        for selection in [*([Selection(likely)] if likely else []), self._whole]:
            self._selection = selection
            for _ in range(4):
                self.first = self._run(selection, self._target.def_line, PATIENCE, sites)
                if not self.first.stopped or self.first.stopped[0] == "collection":
                    break
                self._skip.append(self.first.stopped[0])
            if self.first.reaching:
                break
        self._workspace.copy.restore(keep_new=True)

    @property
    def trouble(self) -> str | None:
        """Why the project's tests give no evidence, though there are some."""
        if self.first.passed:
            return None
        if self.first.outcomes:
            return "none of them passes"
        broken = any("broken" in each for each in self.first.said) or self.first.stopped
        return next(iter(self.first.errors), "pytest stops at its start" if broken else None)

    def _likely_files(self, target: Target) -> tuple[str, ...]:
        """In a large suite, start with the files that speak of the target or its module."""
        if self._whole.paths:
            return ()
        folder = self._workspace.copy.folder
        files = sorted({*folder.rglob("test*.py"), *folder.rglob("*_test.py")})
        if len(files) <= FEW_FILES:
            return ()
        texts = {file: file.read_bytes() for file in files if file.is_file()}
        for word in (*reversed(target.name.split(".")), Path(target.file.path).stem):
            pattern = re.compile(rb"\b%s\b" % re.escape(word.encode()))
            found = [file for file, text in texts.items() if pattern.search(text)]
            if found and not word.startswith("__"):
                return tuple(str(file.relative_to(folder)) for file in found[:FEW_FILES])
        return ()

    def request(self, selection: Selection | None = None, temp: str = "tests") -> dict[str, Any]:
        selection = selection or self._whole
        return {
            "kind": "tests",
            "patience": PATIENCE,
            "skip": self._skip,
            "paths": selection.paths,
            "only": selection.only,
            "modules": self._worker.paths["modules"],
            "temp": str(self._workspace.scratch / "tmp" / temp),
        }

    def _run(
        self, selection: Selection, line: int, patience: float, sites: list[int] | None = None
    ) -> Run:
        run = Run()
        # A recording run's temporary files stay, since its calls may name them.
        request = self.request(
            selection, f"recorded-{len(sites)}" if sites is not None else "tests"
        )
        request |= {"patience": patience, "line": line, "record": sites is not None}
        kinds = ["tests"] if selection.only != () and self._has_tests() else []
        if self._target and ">>>" in self._target.file.text:
            kinds.append("doctests")
        for kind in kinds:
            if run.stopped:
                break
            run.add(ask_recording(self._worker, sites, **request | {"kind": kind}))
        return run

    def _has_tests(self) -> bool:
        """Spares a project with no tests the cost of starting pytest."""
        folder = self._workspace.copy.folder
        patterns = ("*test*", "*.toml", "*.ini", "*.cfg")
        return bool(self._whole.paths) or any(any(folder.rglob(each)) for each in patterns)

    def check(self, files: Mapping[str, bytes | None], line: int, *, whole: bool) -> Checked:
        """Run tests with these files in place. `line` is that of the target's def in them."""
        whole = whole or (self._selection == self._whole and self.first.seconds < QUICK)
        selection = self._whole if whole else self._reaching()
        known = self._selection == self._whole and self._target is not None
        patience = 5 + 10 * self.first.slowest if known or not whole else PATIENCE
        expected = self.first.passed if whole else self.first.passed & self.first.reaching

        def attempt() -> Run:
            with self._workspace.changed(files):
                return self._run(selection, line, patience)

        run = attempt()
        suspects = (expected - run.passed) | {n for n, o in run.outcomes.items() if o == "failed"}
        suspects -= self.first.outcomes.keys() - self.first.passed
        if suspects or run.stopped or (run.errors and not known):
            before = self._unchanged(selection)
            while before.stopped and before.stopped[0] not in ("collection", *self._skip):
                self._skip.append(before.stopped[0])
                before = self._unchanged(selection)
            suspects = (before.passed - run.passed) - (
                self.first.outcomes.keys() - self.first.passed
            )
            if suspects or run.stopped:  # once more, in case it is a flaky test or a busy machine
                run = attempt()
                suspects -= run.passed
            if before.stopped:
                run.stopped = None
        if run.stopped:
            suspects &= run.outcomes.keys()
        failed = [FailedTest(name, _why(name, run)) for name in sorted(suspects)]
        passed = run.passed
        return Checked(len(passed), len(run.reaching), whole, tuple(failed), run.stopped)

    def _unchanged(self, selection: Selection) -> Run:
        key = (selection, self._target and self._target.id, tuple(self._skip))
        if key not in self._workspace.test_runs:
            with self._workspace.changed({}):
                self._workspace.test_runs[key] = self._run(selection, 0, PATIENCE)
        run: Run = self._workspace.test_runs[key]
        return run

    def _reaching(self) -> Selection:
        names = self.first.passed & self.first.reaching
        files = {name.partition("::")[0] for name in names}
        paths = sorted(each for each in files if (self._workspace.copy.folder / each).is_file())
        return Selection(tuple(paths) or self._selection.paths, tuple(sorted(names)))


def ask_recording(worker: Worker, sites: list[int] | None, **request: Any) -> Reply:
    """Run project code. A recording run may take most of the `sites` that are left."""
    parks: Sequence[int] = ()
    if sites:
        count = max(1, len(sites) * 3 // 4)
        parks, sites[:] = sites[:count], sites[count:]
    return worker.ask("run", parks=parks, **request)


def _why(name: str, run: Run) -> str:
    if name not in run.outcomes:
        return "it no longer runs" + (f": {run.errors[0]}" if run.errors else "")
    return run.messages[name] if run.outcomes[name] == "failed" else "it is now skipped"


def _given_paths(workspace: Workspace) -> tuple[str, ...]:
    paths = []
    for given in workspace.options.tests:
        path, mark, rest = given.partition("::")
        inside = os.path.relpath(os.path.realpath(workspace.root / path), workspace.root)
        if inside.startswith("..") or not (workspace.copy.folder / inside).exists():
            raise CoderefineError(f"--tests names {path}, which is not in the project; check it.")
        paths.append(inside + mark + rest)
    return tuple(paths)
