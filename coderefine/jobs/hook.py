"""The hook's two checks, each on the tree as it is staged or given, and within a time budget."""

import dataclasses
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.jobs.combine import combine
from coderefine.jobs.outcome import Outcome
from coderefine.jobs.ranking import wanted
from coderefine.jobs.run import Run
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project import git
from coderefine.project.paths import is_source
from coderefine.project.staged import Edits
from coderefine.report.result import Result
from coderefine.source.changes import edited_targets
from coderefine.source.files import SourceFile
from coderefine.source.target import Target, list_targets


@dataclass
class Checked:
    outcome: Outcome = field(default_factory=Outcome)
    left_out: list[str] = field(default_factory=list)  # for lack of time


class _OutOfTime(KeyboardInterrupt):
    """Unwinds and cleans up exactly as Ctrl-C does."""


def suggest(root: Path, edits: Edits, options: Options, progress: Progress) -> Checked:
    deadline = time.monotonic() + options.budget
    if not options.model and not options.model_command:
        options = dataclasses.replace(options, model="none", goal="speed", rules=True)
    options = dataclasses.replace(options, same=False)
    targets = _touched(edits, options, progress, whole_files=not edits.staged)
    if options.model == "none":
        from coderefine.rules import findings

        targets = [target for target in targets if findings(target)]
    if not targets:
        return Checked()

    results: dict[str, Result] = {}
    outcome = None
    with _until(deadline) as stack:
        staged = git.as_staged(root) if edits.staged else {}
        run = stack.enter_context(Run(root, options, progress, files=staged, whole_suite=False))
        results |= {x.id: found for x in targets if (found := run.recall(x))}
        for result in _optimize(run, [x for x in targets if x.id not in results]):
            run.remember(result)
            results[result.target] = result
        outcome = run.conclude(targets, [results[x.id] for x in targets])
    if outcome is None:
        # With no time to judge the winners together, only one of them can be offered.
        winners = [result for result in results.values() if result.kept]
        before = {target.file.path: target.file.data for target in targets}
        shown = [x for x in results.values() if x not in winners[1:]]
        outcome = Outcome(shown, before, combine(before, winners[:1]))
    return _checked(outcome, targets)


def find_regressions(root: Path, edits: Edits, options: Options, progress: Progress) -> Checked:
    """Each touched function at the base against the same now."""
    deadline = time.monotonic() + options.budget
    options = dataclasses.replace(options, same=True, model="none")
    targets = [old for new in _touched(edits, options, progress) if (old := _original(new, edits))]
    if not targets:
        return Checked()
    from coderefine.jobs.change import since, staged_since
    from coderefine.jobs.regressions import time_change

    change = staged_since(root, edits.base) if edits.staged else since(root, edits.base)
    results: list[Result] = []
    with _until(deadline) as stack:
        run = stack.enter_context(Run(root, options, progress, files=change.new, whole_suite=False))
        run.key += git.commit_of(root, edits.base)
        results += filter(None, map(run.recall, targets))
        waiting = [x for x in targets if all(x.id != result.target for result in results)]
        if waiting:
            _refuse_downloads(options)
        judged = time_change(root, change, waiting, options, progress)
        run.callback(judged.close)
        for result in judged:
            run.remember(result)
            results.append(result)
    return _checked(Outcome(results), targets)


def _optimize(run: Run, targets: Sequence[Target]) -> Iterator[Result]:
    if targets:
        from coderefine.jobs.optimize import optimize_targets
        from coderefine.model.choice import open_models

        _refuse_downloads(run.options)
        models = run.enter_context(open_models(run.options, run.progress))
        yield from optimize_targets(run.session, targets, models, run.progress, whole_suite=False)


def _refuse_downloads(options: Options) -> None:
    from coderefine.sandbox import choose

    if not options.image and choose(options.sandbox) == "docker":
        raise CoderefineError("The hook builds no Docker image; name one with --image.")


def _touched(
    edits: Edits, options: Options, progress: Progress, *, whole_files: bool = False
) -> list[Target]:
    """The functions that differ from every parent's, or with `whole_files` all of them."""
    targets = []
    for path, edit in edits.files.items():
        if not is_source(path, options.exclude):
            continue
        new = SourceFile(path, edit.data)
        try:
            found = list_targets(new)
        except CoderefineError as error:
            progress(Event(note=f"Left out: {error}"))
            continue
        for parent in () if whole_files else edit.parents:
            edited = edited_targets(SourceFile(path, parent), new)
            found = [target for target in found if target in edited]
        targets += wanted(found, options)
    return targets


def _original(target: Target, edits: Edits) -> Target | None:
    path = target.file.path
    try:
        olds = [
            x
            for data in edits.files[path].parents[:1]
            for x in list_targets(SourceFile(path, data))
        ]
    except CoderefineError:
        return None
    return next((old for old in olds if old.name == target.name), None)


def _checked(outcome: Outcome, targets: Sequence[Target]) -> Checked:
    done = {result.target for result in outcome.results}
    return Checked(outcome, [target.id for target in targets if target.id not in done])


@contextmanager
def _until(deadline: float) -> Iterator[ExitStack]:
    """Abandon the block at the deadline, even in the middle of a test run or a reply.

    What is put on the stack is closed after the alarm is off, so that cleaning up is not cut short.
    """

    def expire(number: int, frame: object) -> None:
        raise _OutOfTime

    with suppress(_OutOfTime), ExitStack() as stack, ExitStack() as alarm:
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, expire)
            alarm.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            # Long enough for the block to have begun.
            signal.setitimer(signal.ITIMER_REAL, min(max(deadline - time.monotonic(), 0.01), 1e6))
        yield stack
