"""Judges a change that someone else made: each function that it touches, old against new."""

from collections.abc import Generator, Sequence
from itertools import chain
from pathlib import Path

from coderefine import disk
from coderefine.errors import CoderefineError
from coderefine.jobs.change import Change, since, touched
from coderefine.jobs.outcome import OnResult, Outcome, ignore
from coderefine.jobs.store import Store
from coderefine.judge.judge import Judge
from coderefine.judge.verdict import Verdict
from coderefine.judge.workspace import Workspace
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project import git
from coderefine.report.result import Result, result_of
from coderefine.result import Search
from coderefine.source.target import Target


def verify_base(
    root: Path, ref: str, options: Options, progress: Progress, on_result: OnResult = ignore
) -> Outcome:
    change = since(root, git.merge_base(root, ref))
    targets, results = touched(root, change, options, progress)
    if not targets and not results:
        progress(Event(note=f"No function differs from {ref}."))
    store, outcome = Store(root, progress), Outcome()
    for result in chain(judge_change(root, change, targets, options, progress), results):
        on_result(result)
        store.put(result)
        outcome.results.append(result)
    return outcome


def judge_change(
    root: Path,
    change: Change,
    targets: Sequence[Target],
    options: Options,
    progress: Progress,
    *,
    whole_suite: bool = True,
    timed: bool | None = None,
) -> Generator[Result, None, None]:
    """`targets` are the old versions, at their new paths."""
    groups: dict[str | None, list[Target]] = {}
    for target in targets:
        path = target.file.path
        groups.setdefault(path if path in change.renamed else None, []).append(target)
    # A test that was renamed or removed has not failed, so both versions run that file's new tests.
    tests = change.rewritten_tests()
    if tests and targets:
        progress(Event(note=f"The change removes or renames tests in {', '.join(tests)}."))
    for moved, group in groups.items():
        # Only the new tree imports a moved file by its new name, so the old text is put there.
        old = {**change.new, moved: group[0].file.data} if moved else change.old | tests
        new = {path: data for path, data in change.new.items() if data != old.get(path)}
        with Workspace(root, options, files=old, progress=progress) as workspace:
            for target in group:
                progress(Event(target=target.id, done=targets.index(target), total=len(targets)))
                try:
                    with Judge(
                        workspace, target, progress=progress, whole_suite=whole_suite
                    ) as judge:
                        own = {target.file.path: target.file.data}
                        verdict = judge.verify_change({**own, **new}, timed=timed)
                except CoderefineError as error:
                    verdict = Verdict("skipped", str(error))
                disk.check_room()
                yield result_of(target, Search(verdict))
