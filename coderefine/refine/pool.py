"""The candidates of one search: each is screened, judged, ranked and at last confirmed."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from coderefine.errors import InvalidCandidate
from coderefine.judge.verdict import Verdict
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.refine import feedback, search, simplicity
from coderefine.refine.screen import Screen
from coderefine.refine.step import Offer, Step

if TYPE_CHECKING:
    from coderefine.judge.candidates import TargetJudge


class Pool:
    def __init__(
        self,
        judge: "TargetJudge",
        options: Options,
        progress: Progress,
        review: Callable[[Step], None],
    ) -> None:
        """`review` gives a step its critique, which the readability goal needs for a verdict."""
        self._judge, self._target = judge, judge.target
        self._options, self._progress, self._review = options, progress, review
        self._screen = Screen(self._target)
        self._confirmed: set[Step] = set()
        self.steps: list[Step] = []

    def add(self, offer: Offer, *, final: bool = False) -> Step:
        """A `final` verdict needs no confirming."""
        number = len(self.steps) + 1
        try:
            version = self._screen.admit(offer, number)
        except InvalidCandidate as error:
            self.steps.append(Step(number, offer, Verdict("invalid", str(error), offer.code)))
            return self.steps[-1]
        judge = self._judge.verify if final else self._judge.judge
        step = Step(number, offer, judge(offer.code), version)
        if final:
            self._confirmed.add(step)
        self.steps.append(step)
        if self._options.goal == "readability" and step.verdict.kept:
            self._review(step)
        self._settle(step, step.verdict)
        return step

    def score(self, step: Step) -> float:
        return search.score(self._target, step, self._options.goal)

    def leader(self) -> Step | None:
        return search.best(self._target, self.steps, self._options.goal)

    def winner(self) -> Step | None:
        """The best candidate that also holds on fresh inputs, fresh timing and the whole suite."""
        while (step := self.leader()) and step not in self._confirmed:
            # The judge knows `clearer` as `same`.
            name = "same" if step.verdict.name == "clearer" else step.verdict.name
            self._settle(step, self._judge.confirm(replace(step.verdict, name=name)))
            self._confirmed.add(step)
            if step.verdict.kept:
                break
        return step

    def _settle(self, step: Step, verdict: Verdict) -> None:
        assert step.version
        if self._options.goal == "readability":
            verdict = simplicity.decide(self._target, step.version, verdict, step.critique)
        step.verdict = verdict
        step.findings = feedback.of_candidate(self._target, step.version, verdict, self._options)
        leader = self.leader()
        speedup = leader.verdict.speedup if leader and leader.verdict.name == "faster" else None
        best = f"{speedup.ratio:,.1f}×" if speedup else leader.verdict.name if leader else ""
        self._progress(Event(best=best))
