"""Gathers the results of earlier runs into one report and one patch."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.jobs.combine import combine
from coderefine.jobs.outcome import Outcome
from coderefine.jobs.store import Store
from coderefine.progress import Event, Progress
from coderefine.project.paths import relative
from coderefine.reading import read_limited
from coderefine.report.result import Result, load_results
from coderefine.source import files

_MAX_BYTES = 256 << 20


def gather(root: Path, paths: Sequence[str], progress: Progress) -> Outcome:
    """One result for each target: a kept one if there is any, and else the last."""
    if not paths:
        if stored := Store(root, progress).latest():
            return Outcome(sorted(stored, key=_order))
        raise CoderefineError("No results are stored here; run `coderefine optimize` first.")
    merged: dict[str, Result] = {}
    for path in paths:
        for result in load_results(read_limited(path, path, _MAX_BYTES, "use more shards"), path):
            if result.kept or not merged.get(result.target, result).kept:
                merged[result.target] = result
    return Outcome(sorted(merged.values(), key=_order))


def with_changes(root: Path, outcome: Outcome, progress: Progress, *, strict: bool) -> None:
    """Fill in the files that the kept results change. `strict` refuses a file that has moved on."""
    winners: list[Result] = []
    for result in (x for x in outcome.results if x.kept and x.diff):
        try:
            data = files.read(root, relative(root, result.path, root)).data
            if hashlib.sha256(data).hexdigest() != result.source_sha256:
                raise CoderefineError(
                    f"{result.path} is not the file that was judged; check out that version, "
                    "or run again."
                )
            outcome.before[result.path] = data
            combine(outcome.before, [*(x for x in winners if x.path == result.path), result])
        except CoderefineError as error:
            if strict and not isinstance(error, InvalidCandidate):
                raise
            progress(Event(note=f"Left out {result.target}: {error}"))
        else:
            winners.append(result)
    outcome.after = combine(outcome.before, winners)
    if len(winners) > 1:
        note = "To judge these together, apply them and run `coderefine verify --base HEAD`."
        progress(Event(note=note))


def _order(result: Result) -> tuple[bool, str]:
    return not result.kept, result.target
