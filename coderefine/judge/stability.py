"""Runs the original against itself, to learn whether it can be compared with anything."""

from collections.abc import Sequence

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

    def explained(self, pairs: Sequence[tuple[Trial, Observation]]) -> list[bool | None]:
        """For each trial and what a candidate did on it: whether the hash seed accounts for that.

        False if not; None if the original varies with the seed in more than order.
        """
        subject = self._domain.subject
        answers: list[bool | None] = [False] * len(pairs)
        seen: dict[int, list[Recipe]] = {
            at: [] for at, (trial, _) in enumerate(pairs) if subject.site_of(trial.call) == 0
        }
        used = 0
        # More seeds can only excuse more, so only the trials still in question go on.
        for count in (4 if self.depends_on_seed else 2, 10, orders.SEEDS):
            for worker in subject.workers(count)[used:] if seen else ():
                again = self._domain.observe_again([pairs[at][0] for at in seen], worker=worker)
                for at, each in zip(seen, again, strict=True):
                    seen[at] += [["steps", None, each.steps]] if each.steps else []
            used = count
            for at, originals in list(seen.items()):
                varies = len({recipes.key(each) for each in originals}) > 1
                self.depends_on_seed = self.depends_on_seed or varies
                if varies:
                    answers[at] = orders.is_explained(
                        ["steps", None, pairs[at][1].steps], originals
                    )
                if answers[at] or not self.depends_on_seed:
                    del seen[at]
        return answers
