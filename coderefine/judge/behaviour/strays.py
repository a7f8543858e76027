"""A last try at changed code that no input reached, with values of other types.

Such an input is outside the domain, so it decides nothing: the patch stays `unproven`. But a
difference on it shows the user what the unreached code does.
"""

import time
from collections.abc import Collection, Sequence
from random import Random

from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.coverage import ORIGINAL, PATCHED, Goal
from coderefine.judge.inputs.related import retyped
from coderefine.judge.inputs.trials import Trial

SECONDS = 3.0
PARENTS, EACH = 12, 40


def stray_difference(
    comparison: Comparison, parents: Sequence[Trial], goals: Collection[Goal]
) -> Found | None:
    deadline, random = time.monotonic() + SECONDS, Random(0)
    public = {each.key: each for each in parents if each.source.is_public}.values()
    for parent in sorted(public, key=lambda each: len(each.data_key))[:PARENTS]:
        if time.monotonic() > deadline:
            break
        made = (parent.varied(None, retyped(parent.data, random).fields) for _ in range(EACH))
        trials = comparison.oracle.admit(list(made))
        for trial, patched in zip(trials, comparison.run(trials), strict=True):
            reached = {ORIGINAL: comparison.oracle[trial].reached, PATCHED: patched.reached}
            is_there = any(goal.probe in reached[goal.side] for goal in goals)
            if is_there and (found := comparison.difference_on(trial, patched)):
                return found
    return None
