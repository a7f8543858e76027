"""Which of a release's tests reach which of its lines, and whether they pass on a patch."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from coderefine import CoderefineError
from coderefine.judge.trees.workspace import Workspace
from coderefine.options import Options
from coderefine.project.paths import is_source
from coderefine.sandbox import Completed
from coderefine.source.files import SourceFile
from coderefine.source.patch import functions_of
from coderefine.source.target import Target
from tasks.releases import Release

_SCRIPT = Path(__file__).with_name("traced.py")
_PATIENCE = 600  # seconds on the clock, for a run that waits rather than works
_MARGIN = 1.0  # seconds of processor time, on top of what the tests took while traced


class Reach(ExitStack):
    def __init__(self, release: Release) -> None:
        super().__init__()
        self.release = release

    @cached_property
    def _workspace(self) -> Workspace:
        release = self.release
        workspace = self.enter_context(Workspace(release.root, Options(python=release.python)))
        # What is compiled while a patch is in place goes with the patch.
        sources = [release.package.folder, release.package.tests]
        workspace.run_python(["-m", "compileall", "-q", *sources], timeout=_PATIENCE)
        return workspace

    def _run(self, **request: object) -> Completed:
        script = _SCRIPT.read_text("utf-8")
        return self._workspace.run_python(["-c", script], json.dumps(request).encode(), _PATIENCE)

    @cached_property
    def _tests(self) -> dict[str, Any]:
        """Those that pass. Tracing is slow, so it is done once for a data folder."""
        file, package = self.release.home / "reach.json", self.release.package
        if not file.exists():
            done = self._run(folder=package.folder, path=package.tests)
            _, _, answer = done.stdout.rstrip().rpartition(b"\n")
            if done.status or answer == b"{}":
                raise CoderefineError(f"No test of {package.name} passes: {done.stderr[-300:]}")
            file.write_bytes(answer)
        tests: dict[str, Any] = json.loads(file.read_bytes())
        return tests

    @cached_property
    def _by_line(self) -> dict[str, dict[int, set[str]]]:
        found: dict[str, dict[int, set[str]]] = {}
        for test, seen in self._tests.items():
            for path, lines in seen["lines"].items():
                for line in lines:
                    found.setdefault(path, {}).setdefault(line, set()).add(test)
        return found

    def tests_at(self, path: str, first: int, last: int) -> list[str]:
        lines = self._by_line.get(path, {})
        return sorted({test for line in range(first, last + 1) for test in lines.get(line, ())})

    def functions(self) -> Iterator[Target]:
        """Those that some test runs."""
        for path in sorted(filter(is_source, self._by_line)):
            for each in functions_of(SourceFile(path, self.release.read(path))):
                if self.tests_at(path, each.node.body[0].lineno, each.last_line):
                    yield each

    def passes(self, tests: Sequence[str], files: Mapping[str, bytes]) -> bool:
        """It stops at the first that fails."""
        seconds = _MARGIN + sum(self._tests[each]["seconds"] for each in tests)
        with self._workspace.changed(files):
            return self._run(tests=tests, seconds=seconds).status == 0
