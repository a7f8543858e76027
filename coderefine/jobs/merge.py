"""Gathers the results of earlier runs into one report and one patch."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.jobs.combine import combine
from coderefine.jobs.outcome import Outcome
from coderefine.jobs.store import Store
from coderefine.progress import Event, Progress
from coderefine.project import diffs
from coderefine.project.paths import relative
from coderefine.reading import read_limited
from coderefine.report.document import Document, load_document
from coderefine.report.result import WHOLE, Result
from coderefine.source import files

_MAX_BYTES = 256 << 20
_STEPS = "steps"  # in the store: the last climb's patch, steps and profile


def gather(root: Path, paths: Sequence[str], progress: Progress) -> Outcome:
    """One result for each target: a kept one if there is any, and else the last."""
    if not paths:
        store = Store(root, progress)
        if stored := store.latest():
            return _outcome(stored, _stored_steps(store))
        raise CoderefineError("No results are stored here; run `coderefine optimize` first.")
    merged: dict[str, Result] = {}
    documents = [load_document(read_limited(x, x, _MAX_BYTES, "use more shards"), x) for x in paths]
    for document in documents:
        for result in filter(None, [*document.results, document.patch]):
            if result.kept or not merged.get(result.target, result).kept:
                merged[result.target] = result
    return _outcome(list(merged.values()), documents)


def store_steps(store: Store, climb: Document) -> None:
    """So that a report from the store can show them."""
    document = Document(patch=climb.patch, steps=climb.steps, profile=climb.profile)
    store.put_data(_STEPS, "", document.dump())


def _stored_steps(store: Store) -> list[Document]:
    with suppress(CoderefineError):  # there are none, or they are damaged
        return [load_document(str(store.get_data(_STEPS, "")).encode(), _STEPS)]
    return []


def _outcome(results: list[Result], documents: Sequence[Document]) -> Outcome:
    """With a climb's patch, unless something has been kept since that it does not hold."""
    entries = sorted((x for x in results if x.target != WHOLE), key=_order)
    whole = next((x for x in results if x.target == WHOLE), None)
    kept = [x for x in entries if x.kept]
    if not (whole and kept and all(x.in_climb for x in kept)):
        return Outcome(entries)
    climb = next((x for x in documents if x.patch == whole), Document())
    stepped = {name.partition("::")[0] for step in climb.steps for name in step.changed}
    if stepped and not stepped.issuperset(x.path for x in kept):  # of an earlier climb
        return Outcome(entries)
    return Outcome(entries, patch=whole, steps=climb.steps, profile=climb.profile)


def with_changes(root: Path, outcome: Outcome, progress: Progress, *, strict: bool) -> None:
    """Fill in the files that the kept results change. `strict` refuses a file that has moved on."""
    if outcome.patch:
        return _with_patch(root, outcome, outcome.patch)
    winners: list[Result] = []
    before: dict[str, bytes] = {}
    for result in (x for x in outcome.results if x.kept and x.diff):
        try:
            if result.in_climb:
                raise InvalidCandidate("It needs the rest of its patch; run that climb again.")
            if result.in_patch:
                raise InvalidCandidate("It was judged as part of a patch; apply that patch itself.")
            data = files.read(root, relative(root, result.path, root)).data
            if hashlib.sha256(data).hexdigest() != result.source_sha256:
                raise _moved_on(result.path)
            before[result.path] = data
            combine(before, [*(x for x in winners if x.path == result.path), result])
        except CoderefineError as error:
            if strict and not isinstance(error, InvalidCandidate):
                raise
            progress(Event(note=f"Left out {result.target}: {error}"))
        else:
            winners.append(result)
    outcome.before, outcome.after = dict(before), dict(combine(before, winners))
    if len(winners) > 1:
        note = "To judge these together, apply them and run `coderefine verify --base HEAD`."
        progress(Event(note=note))


def _with_patch(root: Path, outcome: Outcome, whole: Result) -> None:
    outcome.before, outcome.after = diffs.applied(root, whole.data or (whole.diff or "").encode())
    for path, data in outcome.before.items():
        judged = {x.source_sha256 for x in outcome.results if x.in_climb and x.path == path} - {""}
        if judged and hashlib.sha256(data or b"").hexdigest() not in judged:
            raise _moved_on(path)


def _moved_on(path: str) -> CoderefineError:
    return CoderefineError(
        f"{path} is not the file that was judged; check out that version, or run again."
    )


def _order(result: Result) -> tuple[bool, str]:
    return not result.kept, result.target
