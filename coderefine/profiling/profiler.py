"""Profiles the workload, or else the tests, in the sandbox."""

import json
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.judge.trees import access
from coderefine.judge.trees.workspace import Workspace
from coderefine.profiling.functions import Functions
from coderefine.profiling.profile import Counts, Frame, Function, Profile, Site, Stack
from coderefine.project.copy import Copy
from coderefine.project.workload import workload_argv
from coderefine.source.files import SourceFile

_GUEST = "_coderefine_profiler"  # a name that no project's module has
_START = (
    "import sys; loaded = set(sys.modules); sys.path[0] = sys.argv[1]; "
    f"import {_GUEST}.main as guest; del sys.path[0]; guest.main(loaded)"
)
_PATIENCE = 1800.0  # seconds for one run
# With 2,000 samples a share of 5% is known to within a fifth of itself.
_ENOUGH_SAMPLES = 2000
_MOST_RUNS = 16
_SAMPLING_SECONDS = 5.0  # after which no further run begins
_COUNTING_SECONDS = 30.0  # tracing is ten times slower, so a long workload is counted in part
_HOT_FUNCTIONS = 60


class Profiler:
    def __init__(self, workspace: Workspace, paths: Collection[str]) -> None:
        """`paths` are the project's modules; time elsewhere is charged to its caller there."""
        self._workspace, self._paths = workspace, set(paths)
        self._folder = workspace.scratch / f"profiler-{secrets.token_hex(4)}"
        Copy(Path(__file__).with_name("guest"), self._folder / _GUEST, {})

    def profile(self, files: Mapping[str, bytes | None]) -> Profile:
        """Times from sampled runs, and counts from one more that is traced."""
        profile = self.sample(files)
        hot = [x for x in (*profile.own, *profile.total) if x.path]
        spans = [x for x in dict.fromkeys(hot) if x.target][:_HOT_FUNCTIONS]
        report = self._run(
            files,
            instrument="counter",
            hot=[{"path": x.path, "first": x.first, "last": x.last} for x in spans],
            seconds=_COUNTING_SECONDS,
        )
        with _distrusting():
            python = "{:d}.{:d}".format(*report["python"])
            return replace(profile, counts=_counts(report, self._functions(files)), python=python)

    def sample(self, files: Mapping[str, bytes | None]) -> Profile:
        """Times alone, with these files laid over the tree."""
        functions, stacks = self._functions(files), list[Stack]()
        deadline, runs = time.monotonic() + _SAMPLING_SECONDS, 0
        most = _MOST_RUNS if self._workspace.options.workload else 1
        while runs < most and (not runs or time.monotonic() < deadline):
            report, runs = self._run(files, instrument="sampler"), runs + 1
            with _distrusting():
                stacks += _stacks(report, functions)
            if sum(stack.samples for stack in stacks) >= _ENOUGH_SAMPLES:
                break
        return Profile(tuple(stacks), runs)

    def _functions(self, files: Mapping[str, bytes | None]) -> Functions:
        pristine = self._workspace.copy.pristine
        return Functions(lambda path: SourceFile(path, files.get(path) or pristine(path) or b""))

    def _run(self, files: Mapping[str, bytes | None], **request: object) -> dict[str, Any]:
        workspace, options = self._workspace, self._workspace.options
        argv = workload_argv(workspace.root, options.workload) if options.workload else []
        request |= {
            "root": str(workspace.root),
            "front": access.imports_for(workspace.copy.folder, "").front,
            "files": sorted({*self._paths, *files, *argv[:1]}),
            "argv": argv,
            "tests": options.tests,
        }
        arguments, stdin = ["-c", _START, str(self._folder)], json.dumps(request).encode()
        with workspace.copy.changed(files):
            done = workspace.run_python(arguments, stdin, _PATIENCE, services=True)
        try:
            report = dict(json.loads(done.stdout))
        except (ValueError, TypeError, RecursionError):
            ending = "did not finish" if done.timed_out else f"ended with status {done.status}"
            report = {"failure": f"it {ending}"}
        if failure := report.get("failure"):
            what = "workload" if argv else "tests"
            cause = workspace.conceal(str(failure))
            raise CoderefineError(f"The {what} failed in the sandbox ({cause}); fix it first.")
        return report


@contextmanager
def _distrusting() -> Iterator[None]:
    """The project's code ran in the process that wrote the report."""
    try:
        yield
    except (LookupError, TypeError, ValueError):
        raise CoderefineError(
            "The project's code spoiled its profile; keep it off file descriptors that it did "
            "not open."
        ) from None


def _stacks(report: dict[str, Any], functions: Functions) -> Iterator[Stack]:
    frames = [
        Frame(functions.find(x["path"], x["name"], x["first"]), int(x["line"]))
        if x["path"]
        else Frame(Function(None, str(x["name"])), 0)
        for x in report["frames"]
    ]
    for row in report["stacks"]:
        stack = tuple(frames[number] for number in row["frames"])
        if any(frame.function.path for frame in stack):
            yield Stack(stack, float(row["seconds"]), int(row["samples"]))


def _counts(report: dict[str, Any], functions: Functions) -> Counts:
    calls, distinct = Counter[Function](), {}
    hits: dict[Function, dict[int, int]] = defaultdict(dict)
    for code in report["codes"]:
        function = functions.find(code["path"], code["name"], code["first"])
        if function.name.rpartition(".")[2] == code["name"]:  # and not a comprehension in it
            calls[function] += int(code["calls"])
            if code["distinct"]:
                distinct[function] = int(code["distinct"])
        for hit in code["hits"]:
            line = int(hit["line"])
            hits[function][line] = max(hits[function].get(line, 0), int(hit["count"]))
    library, queries = (
        tuple(Site(str(x["path"]), int(x["line"]), str(x["what"]), int(x["count"])) for x in rows)
        for rows in (report["library"], report["queries"])
    )
    return Counts(dict(calls), dict(hits), distinct, library, queries, bool(report["complete"]))
