"""Judges the winners of a run again as one change, since one may rely on what another removed."""

import dataclasses
from collections.abc import Mapping, Sequence

from coderefine.errors import InvalidCandidate
from coderefine.jobs.combine import combine
from coderefine.judge.judge import Judge
from coderefine.judge.program import failing_tests
from coderefine.judge.verdict import Verdict
from coderefine.judge.workspace import Workspace
from coderefine.progress import Event, Progress
from coderefine.report.result import Result
from coderefine.source.files import SourceFile
from coderefine.source.target import find_target


def judge_together(
    workspace: Workspace,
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
            return Verdict("invalid", str(error))
        if whole_suite and (failed := failing_tests(workspace, after)):
            return Verdict("tests-fail", f"{failed[0].name} fails.", failed_tests=failed)
        for winner in group:
            progress(Event(target=winner.target, step="judging the winners together"))
            target = find_target(SourceFile(winner.path, before[winner.path]), winner.name)
            with Judge(workspace, target, whole_suite=False) as judge:
                verdict = judge.verify_change(after, timed=False)
            # Each was proven alone, perhaps on inputs from a model that this judge lacks.
            if verdict.name in ("invalid", "tests-fail", "differs", "crashed"):
                return verdict
        return None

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
        counterexample=str(verdict.counterexample) if verdict.counterexample else None,
        difference=verdict.counterexample,
        failed_tests=verdict.failed_tests,
        diff=None,
        data=None,
    )
