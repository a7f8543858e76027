"""Judges one candidate."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine import disk
from coderefine.errors import CoderefineError
from coderefine.jobs.shelf import warm
from coderefine.jobs.store import Store
from coderefine.jobs.workload import check_module
from coderefine.judge.session import Session
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project.paths import source_path
from coderefine.reading import codec_of
from coderefine.source import files
from coderefine.source.target import Target, find_target

if TYPE_CHECKING:
    from coderefine.jobs.outcome import OnResult, Outcome
    from coderefine.judge.candidates import TargetJudge


def verify_candidate(
    root: Path,
    name: str,
    candidate: str,
    options: Options,
    progress: Progress,
    *,
    base: Path | None = None,
    emit_tests: bool = False,
    on_result: "OnResult" = lambda result: None,
) -> "Outcome":
    target = named_target(root, name, base)
    progress(Event(target=target.id))
    # Only a critique can find code clearer, and there is none here.
    with Session(root, replace(options, goal="speed"), progress=progress) as session:
        warm(session).start_runners()
        from coderefine.jobs.outcome import Outcome
        from coderefine.judge.candidates import TargetJudge
        from coderefine.project.formatter import find_formatter
        from coderefine.refine.extract import unfenced
        from coderefine.report.result import result_of

        outcome = Outcome()
        check_module(session.workspace)
        tidy = find_formatter(root, target, session.workspace.run_python, progress)
        judge = TargetJudge(session, target, progress=progress, tidy=tidy, whole_workload=True)
        result = result_of(target, judge.verify(unfenced(target, candidate)))
        disk.check_room()
        on_result(result)
        Store(root, progress).put(result)
        if emit_tests and result.verdict != "skipped":
            outcome.tests |= pinning_tests(judge, progress)
    outcome.results.append(result)
    if result.data is not None and result.data != target.file.data:
        outcome.before[result.path], outcome.after[result.path] = target.file.data, result.data
    return outcome


def pinning_tests(judge: "TargetJudge", progress: Progress) -> dict[str, str]:
    """Failing to write tests does not cost the run its results."""
    progress(Event(target=judge.target.id, step="writing tests"))
    try:
        return {judge.target.id: judge.emit_tests()}
    except CoderefineError as error:
        progress(Event(note=str(error)))
        return {}


def named_target(root: Path, name: str, base: Path | None = None) -> Target:
    """The function that PATH::NAME names, where PATH starts from `base` or the current folder."""
    path, _, function = name.partition("::")
    path = source_path(root, path, base)
    if not function or not (root / path).is_file():
        raise CoderefineError(f"{name} names no function; write FILE.py::NAME.")
    return find_target(files.read(root, path), function)


def read_candidate_file(path: str) -> str:
    """Decoded as Python would, or failing that as a Windows editor or shell saved it."""
    data = files.read_argument(path)
    if codec_of(data) == "utf-16":
        return data.decode("utf-16", "replace")
    return files.SourceFile(path, data).text
