"""The local search of LLMRefine: scores, moves, and which candidate wins."""

import math
from collections.abc import Sequence
from random import Random

from coderefine.judge.verdict import Verdict
from coderefine.refine import feedback, simplicity
from coderefine.refine.step import Step
from coderefine.source.target import Target

WEIGHTS = {"major": 5, "minor": 1}
_FIRST_TEMPERATURE = 0.8
_COOLING = 0.9
# Of refusals, the one that came closest says most about the target.
TELLING = ("not-faster", "unproven", "differs", "tests-fail", "crashed", "skipped", "invalid")


def score(original: Target, step: Step, goal: str) -> float:
    """log2(speed-up) - 5 * majors - minors. Opinions count for nothing."""
    if not step.version:
        return -math.inf
    penalty = sum(WEIGHTS[finding.severity] for finding in step.findings if finding.measured)
    if step.verdict.name in feedback.WRONG:
        return -penalty
    if goal == "readability":
        return simplicity.gain(original, step.version) - penalty
    return doublings(step.verdict) - penalty


def doublings(verdict: Verdict) -> float:
    speedup = verdict.speedup
    return math.log2(speedup.ratio) if speedup and speedup.ratio > 0 else 0


def accepts(search: str, gain: float, round: int, rounds: int, rng: Random) -> bool:
    """Whether to move to a candidate that scores `gain` more than the current one.

    A tie moves: between two wrong candidates, the newer has the counterexample still to be fixed.
    """
    if search == "always" or gain >= 0:
        return True
    temperature = _FIRST_TEMPERATURE * _COOLING ** (round - 1)
    return search == "anneal" and rng.random() < math.exp(gain / (rounds * temperature))


def best(original: Target, steps: Sequence[Step], goal: str) -> Step | None:
    """The kept candidate to report: the simplest of those not shown slower than the fastest."""
    kept = {step: step.version for step in steps if step.verdict.kept and step.version}
    if not kept:
        return None
    if goal == "readability":
        return max(kept, key=lambda step: simplicity.gain(original, kept[step]))
    timed = [step.verdict.speedup for step in kept if step.verdict.speedup]
    floor = max(timed, key=lambda speedup: speedup.ratio).low if timed else 0
    close = [x for x in kept if not x.verdict.speedup or x.verdict.speedup.high >= floor]
    return min(close, key=lambda step: simplicity.change_size(original, kept[step]))


def most_telling(steps: Sequence[Step]) -> Step:
    return min(reversed(steps), key=lambda step: TELLING.index(step.verdict.name))
