"""Optimises the functions that a change edits, and times them against the base."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.github.commits import Commits, pin
from coderefine.github.remarks import Remark, workload_loss
from coderefine.jobs.ranking import wanted
from coderefine.jobs.regressions import time_change, touched
from coderefine.judge.candidates import TargetJudge
from coderefine.judge.program import time_workload
from coderefine.judge.session import Session
from coderefine.judge.timing.intervals import LOSS_RATIO
from coderefine.model.choice import open_models
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project.formatter import find_formatter
from coderefine.project.paths import is_source
from coderefine.refine.loop import refine
from coderefine.report.result import result_of
from coderefine.rules import findings
from coderefine.source import files
from coderefine.source.changes import edited_targets
from coderefine.source.target import Target, find_target, list_targets


@dataclass
class Examination:
    options: Options  # as they were settled for the run
    remarks: list[Remark] = field(default_factory=list)
    # What came of each function, whether or not it is worth a comment.
    log: list[tuple[str, str]] = field(default_factory=list)
    slower_workload: str | None = None  # a comment, if the whole workload lost time


def examine(root: Path, commits: Commits, options: Options, progress: Progress) -> Examination:
    """A change that is broken is left for its own checks to fail."""
    found = Examination(options)
    edited = _edited(commits, options, found)
    older = _older(commits, options)
    for target in edited[options.top or len(edited) :]:
        found.log.append((target.id, f"Not optimised: beyond --top {options.top}."))
    has_workload = bool(options.workload and commits.change.new)
    if edited or older or has_workload:
        options = found.options = pin(options, root, commits, progress)
    if edited:
        _optimise(commits, edited[: options.top or None], options, progress, found)
    if has_workload and _time_workload(commits, options, progress, found):
        return found
    for target in older[options.top or len(older) :]:
        found.log.append((target.id, f"Not timed against the base: beyond --top {options.top}."))
    if older:
        _compare(commits, older[: options.top or None], options, progress, found)
    return found


def _edited(commits: Commits, options: Options, found: Examination) -> list[Target]:
    """New and edited functions, the most promising first. A file that cannot be read drops out."""
    targets, change = [], commits.change
    for path, data in list(change.new.items()):
        if data is not None and is_source(path, options.exclude):
            try:
                file = files.read(commits.head, path)
                list_targets(file)
                targets += wanted(edited_targets(change.original(path), file), options)
            except CoderefineError as error:
                found.log.append((path, str(error)))
                del change.new[path]
    return sorted(targets, key=lambda target: -len(findings(target)))


def _older(commits: Commits, options: Options) -> list[Target]:
    """The base's version of each function that was edited, or whose helpers or constants were."""
    targets = touched(commits.head, commits.change, options)
    return [target for target in targets if wanted([_at_head(commits, target.id)], options)]


def _at_head(commits: Commits, name: str) -> Target:
    path, _, function = name.rpartition("::")
    return find_target(files.read(commits.head, path), function)


def _optimise(
    commits: Commits, targets: list[Target], options: Options, progress: Progress, out: Examination
) -> None:
    """Each on the head as it stands, since a reviewer may accept any one alone."""
    with (
        open_models(options, progress) as models,
        Session(commits.head, options, progress=progress) as session,
    ):
        session.expect(targets)
        for done, target in enumerate(targets):
            progress(Event(target=target.id, done=done, total=len(targets)))
            tidy = find_formatter(
                commits.head, target, session.workspace.run_python, progress, sandbox_only=True
            )
            try:
                judge = TargetJudge(session, target, progress=progress, tidy=tidy)
                result = result_of(target, refine(judge, models, options, progress))
            except CoderefineError as error:
                out.log.append((target.id, f"Skipped: {error}"))
                continue
            if result.model_error:
                progress(Event(note=result.model_error))
            out.log.append((target.id, result.reason))
            if result.verdict == "faster" and result.timing and result.data is not None:
                out.remarks.append(Remark("faster", commits.prefix, target, result, result.timing))


def _time_workload(
    commits: Commits, options: Options, progress: Progress, out: Examination
) -> bool:
    """Whether it could be timed. It then decides, whatever single functions would show."""
    name, change = str(options.workload), commits.change
    progress(Event(step="timing the workload against the base"))
    written = {path: data for path, data in change.new.items() if data is not None}
    try:
        with Session(commits.head, options, files=change.old, progress=progress) as session:
            timing = time_workload(session, written)
    except CoderefineError as error:
        out.log.append((name, f"Not timed against the base: {error}"))
        return False
    if not timing:
        out.log.append((name, "Not timed against the base: it fails, or its output has changed."))
        return False
    out.log.append((name, f"Its speed-up over the base is {timing}."))
    if timing.high < 1 / LOSS_RATIO:
        out.slower_workload = workload_loss(name, timing)
    return True


def _compare(
    commits: Commits, targets: list[Target], options: Options, progress: Progress, out: Examination
) -> None:
    options = replace(options, same=True)
    for result in time_change(commits.head, commits.change, targets, options, progress):
        if result.slower and result.timing:
            target = _at_head(commits, result.target)
            out.remarks.append(Remark("slower", commits.prefix, target, result, result.timing))
        elif not result.timing:
            out.log.append((result.target, f"Not timed against the base: {result.reason}"))
