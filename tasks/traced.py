"""Runs a package's tests in the sandbox, with none of coderefine, and says what each reached.

Reads a request on stdin and prints the answer on its last line, both as JSON.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Generator
from types import FrameType
from typing import Any

import pytest


class Tracer:
    def __init__(self, folder: str) -> None:
        self._folder = os.path.abspath(folder)
        self._lines: set[tuple[str, int]] = set()
        self._failed: set[str] = set()
        self.tests: dict[str, dict[str, Any]] = {}

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        if not frame.f_code.co_filename.startswith(self._folder):
            return None
        if event == "line":
            self._lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self._trace

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not report.passed:
            self._failed.add(report.nodeid)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._lines, started = set(), time.process_time()
        sys.settrace(self._trace)
        result = yield
        sys.settrace(None)
        if item.nodeid not in self._failed:
            lines: dict[str, list[int]] = {}
            for file, line in self._lines:
                lines.setdefault(os.path.relpath(file), []).append(line)
            self.tests[item.nodeid] = {"seconds": time.process_time() - started, "lines": lines}
        return result


class Chooser:
    def __init__(self, tests: list[str], seconds: float) -> None:
        self._tests, self._seconds = set(tests), seconds

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [each for each in items if each.nodeid in self._tests]
        # Processor time, so that a busy machine makes no test look as if it hung.
        signal.setitimer(signal.ITIMER_PROF, self._seconds)


def main() -> None:
    request = json.load(sys.stdin)
    flags = ["-q", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", "-o", "addopts="]
    if "folder" in request:
        tracer = Tracer(request["folder"])
        pytest.main([*flags, "--continue-on-collection-errors", request["path"]], [tracer])
        print("\n" + json.dumps(tracer.tests))
    else:
        files = dict.fromkeys(each.partition("::")[0] for each in request["tests"])
        sys.exit(pytest.main([*flags, "-x", *files], [Chooser(**request)]))


if __name__ == "__main__":
    main()
