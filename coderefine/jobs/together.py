"""Judges the winners of a run again as one change, since one may rely on what another removed."""

import dataclasses
from collections.abc import Mapping, Sequence

from coderefine.errors import InvalidCandidate
from coderefine.jobs.combine import combine
from coderefine.judge.criteria import Code
from coderefine.judge.judge import Judge
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.progress import Event, Progress
from coderefine.report.result import Result
from coderefine.source.patch import Patch


def judge_together(
    session: Session,
    before: Mapping[str, bytes],
    winners: Sequence[Result],
    progress: Progress,
    *,
    whole_suite: bool = True,
) -> list[Result]:
    """The same results, but one that cannot stand beside the earlier ones is no longer kept."""

    def objection(group: Sequence[Result]) -> Verdict | None:
        try:
            after = combine(before, group)
        except InvalidCandidate as error:
            return Verdict("invalid", str(error), reason_code=Code.BAD_CANDIDATE.text)
        progress(Event(step="judging the winners together"))
        verdict = Judge(session, whole_suite=whole_suite).compare(
            Patch(after, named=tuple(x.target for x in group))
        )
        # Each was proven alone, perhaps on inputs from a model that this judge lacks.
        return verdict if verdict.name in ("invalid", "tests-fail", "differs", "crashed") else None

    if len(winners) < 2 or not objection(winners):
        return list(winners)
    results = [winners[0]]
    for winner in winners[1:]:
        verdict = objection([*(x for x in results if x.kept), winner])
        results.append(_withdrawn(winner, verdict) if verdict else winner)
    return results


def _withdrawn(winner: Result, verdict: Verdict) -> Result:
    return dataclasses.replace(
        winner,
        verdict=verdict.name,
        kept=False,
        reason=f"It holds alone, but not beside this run's other changes. {verdict.reason}",
        reason_code=verdict.reason_code,
        reproducer=verdict.reproducer,
        counterexample=str(verdict.counterexample) if verdict.counterexample else None,
        difference=verdict.counterexample,
        failed_tests=verdict.failed_tests,
        diff=None,
        data=None,
    )
