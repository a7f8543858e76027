"""Runs the original against itself, to learn whether it can be compared with anything."""

from coderefine.judge import compare, counterexamples, orders
from coderefine.judge.domain import Domain
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe
from coderefine.judge.subject import Observation, Trial

SAMPLE = 40


class Stability:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self.doubt: str | None = None
        self.depends_on_seed = False
        self._checked = False

    def check(self, trials: list[Trial]) -> None:
        """Once per target, on some of its first inputs."""
        if self._checked or not trials:
            return
        self._checked = True
        trials = [each for each in trials if self._domain.outcome(each).seconds < 0.1] or trials[:1]
        trials = trials[:: -(-len(trials) // SAMPLE)]
        subject = self._domain.subject
        anywhere = [each for each in trials if subject.site_of(each.call) == 0]
        rooted = [each for each in trials if subject.site_of(each.call) != 0][:8]
        again = self._domain.observe_again(anywhere, worker=subject.workers(2)[-1])
        again += self._domain.observe_again(rooted)
        for trial, seen in zip(anywhere + rooted, again, strict=True):
            if self._difference(self._domain.outcome(trial), seen):
                self.doubt = self.variation(trial)
                self.depends_on_seed = not self.doubt
                return

    @staticmethod
    def _difference(one: Observation, other: Observation) -> compare.Difference | None:
        return next(compare.differences(one.steps, other.steps, 0.0), None)

    def variation(self, trial: Trial) -> str | None:
        """What changes between two runs of the original under one hash seed, if anything."""
        one, other = (self._domain.observe_again([trial])[0] for _ in range(2))
        difference = self._difference(one, other)
        if not difference:
            return None
        return (
            f"The original varies from run to run in {counterexamples.aspect_of(difference, one)}, "
            "though the clock, `random` and uuids are pinned; pass the source of variation in."
        )

    def under_every_seed(self, trial: Trial) -> list[Recipe]:
        """The original's steps under many hash seeds, or nothing if the seed makes no odds."""
        subject = self._domain.subject
        if subject.site_of(trial.call) != 0:
            return []
        found: list[Recipe] = []
        for count in (orders.SEEDS if self.depends_on_seed else 2, orders.SEEDS):
            for worker in subject.workers(count)[len(found) :]:
                (seen,) = self._domain.observe_again([trial], worker=worker)
                found.append(["steps", None, seen.steps])
            if len({recipes.key(each) for each in found}) == 1:
                return []
        self.depends_on_seed = True
        return found
