"""The largest part of a refused patch that the judge keeps."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap

from coderefine.jobs.outcome import Outcome
from coderefine.judge.judge import Judge
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.progress import Event, Progress
from coderefine.refine.salvage import salvage
from coderefine.report.entries import result_of_patch
from coderefine.report.steps import FaultResult, Salvaged
from coderefine.source.parts import Files, Parts
from coderefine.source.patch import Patch


@dataclass(frozen=True)
class Rescue:
    files: Files
    verdict: Verdict | None  # the final one on `files`; None if every change is at fault
    faults: tuple[FaultResult, ...]


def salvaged(
    session: Session,
    patch: Patch,
    verdict: Verdict,
    progress: Progress,
    unjudged: Mapping[str, Verdict],
) -> Outcome:
    """An outcome whose files are the part that is kept: all of a patch that was not refused.

    `unjudged` holds the refusals of changed files that `patch` could not hold, such as links.
    """
    read, outcome = session.workspace.copy.pristine, Outcome()
    files = patch.files
    if unjudged or not verdict.kept:
        rescue = Rescue(files, verdict, ())
        if not verdict.kept:
            judge = Judge(session, progress)
            rescue = salvage_patch(judge, read, files, verdict, progress, patch.scenarios)
        files, faults = rescue.files, (*rescue.faults, *starmap(_fault, unjudged.items()))
        nothing = Verdict(verdict.name, "No part of it is kept.", reason_code=verdict.reason_code)
        verdict = rescue.verdict or nothing
        result, _ = result_of_patch({path: read(path) for path in files}, Patch(files), verdict)
        changes = tuple(change.id for change in Parts(read, files).changes)
        outcome.salvaged = Salvaged(replace(result, target="salvaged"), changes, faults)
    if verdict.kept:
        outcome.before, outcome.after = {path: read(path) for path in files}, dict(files)
    return outcome


def salvage_patch(
    judge: Judge,
    read: Callable[[str], bytes | None],
    files: Files,
    refusal: Verdict,
    progress: Progress,
    scenarios: tuple[str, ...],
) -> Rescue:
    def judged(part: Files, *, final: bool) -> Verdict:
        progress(Event(step="salvaging"))
        if not judge.is_needed(Patch(part)):  # comments, say: no gain, and no harm
            return Verdict("not-faster", "Nothing that runs is changed.", reason_code="no-gain")
        return judge.judge(Patch(part, scenarios=scenarios), final=final)

    parts = Parts(read, files)
    found = salvage(parts, refusal, partial(judged, final=False))
    faults, rest = found.faults, parts.files(found.sound)
    verdict = judged(rest, final=True) if found.sound else None
    if verdict and not verdict.kept and verdict.name != "not-faster":
        # Quick rounds missed a fault, so look among what they left with the whole judge.
        parts = Parts(read, rest)
        found = salvage(parts, verdict, partial(judged, final=True))
        faults, rest, verdict = faults + found.faults, parts.files(found.sound), found.verdict
    return Rescue(rest, verdict, tuple(_fault(x.part.id, x.verdict) for x in faults))


def _fault(change: str, verdict: Verdict) -> FaultResult:
    return FaultResult(
        change=change,
        verdict=verdict.name,
        reason=verdict.reason,
        reason_code=verdict.reason_code,
        counterexample=str(verdict.counterexample or "") or None,
    )
