"""Compares on ever larger calls while the original keeps up, and at each size the code names."""

import time
from collections.abc import Callable, Collection, Sequence
from itertools import islice

from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.inputs.calls import (
    DEEP,
    LARGE,
    LARGE_BUDGET,
    MEDIUM,
    SMALL,
    Caller,
    budget_at,
)
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.scale import MODES, Scaler
from coderefine.judge.inputs.shapes import Form
from coderefine.judge.inputs.trials import Origin, Trial
from coderefine.judge.trees.tree import SPARE, TIMED

SEARCH_SECONDS = 3.0
QUICK_MEDIUM = 0.002  # seconds; even if quadratic, the largest call is then soon over
_BOTH = ("fresh", "repeated")


class Sizes:
    def __init__(
        self, caller: Caller, comparison: Comparison, constants: Constants, form: Form
    ) -> None:
        self._caller, self._comparison, self._oracle = caller, comparison, comparison.oracle
        self._form, self._keep = form, set(constants.strings)
        self._old = set(caller.constants.sizes)
        self._new = [each for each in constants.sizes if each not in self._old][-4:]
        self._named = self._new + [each for each in constants.sizes if each in self._old][-3:]
        self._largest: list[Trial] = []
        self._largest_size = 0

    def just_past_new(self) -> None:
        """A fault at a size that the patch names shows here first, with little left to shrink."""
        for scaler in self._caller.scalers[:1]:
            sizes = sorted(each + 1 for each in self._new if each <= MEDIUM)
            self._climb(scaler, sizes, sizes)

    def foresee(self, *, is_assuming: bool) -> None:
        """The largest calls may take the original longer than all the others, so they start now:
        in the guest that will be timed, unless a probe has to tell something of them."""
        seeds = [self._oracle[each] for each in self._caller.seeds]
        role = SPARE if is_assuming or any(x.observation.builds_changed for x in seeds) else TIMED
        for scaler in self._caller.scalers[:1]:
            # All of a tree's guests share its files.
            if any(each.writes_files for each in seeds):
                return
            seconds = self._climb(scaler, [SMALL, MEDIUM], is_compared=False)
            if not seconds or not _is_affordable(seconds, MEDIUM, DEEP):
                return
            if is_slow := seconds > QUICK_MEDIUM:
                self._oracle.tree.server(role)  # it starts while they are made
            self._largest_size = LARGE if _is_affordable(seconds, MEDIUM, LARGE) else DEEP
            repeated = self._caller.scaled(scaler, SMALL, ["repeated"])
            may_repeat = all(map(self._oracle.has_returned, repeated))
            modes = ["mixed"] if may_repeat else ["mixed", "fresh"]
            self._largest = self._caller.scaled(scaler, self._largest_size, modes)
            if is_slow:
                self._oracle.foresee(self._largest, role)

    def begin(self) -> None:
        """Compare the smaller calls, and start the patch on those that `foresee` chose."""
        for scaler in self._caller.scalers[:1]:
            self._climb(scaler, [SMALL, MEDIUM])
        self._comparison.foresee(self._largest)

    def compare(self, is_wanting: Callable[[], bool]) -> None:
        exact = {size + step for size in self._named for step in (0, 1)}
        if not is_wanting():
            exact = {x for x in exact if x <= MEDIUM or not {x, x - 1} & self._old}
        for scaler in self._caller.scalers[1:3]:
            self._climb(scaler, sorted({SMALL, MEDIUM, *exact}), exact)
        for scaler in self._caller.scalers[:1]:
            sizes = [LARGE] if self._has_returned_at_large() else [DEEP, LARGE]
            self._climb(scaler, sorted({SMALL, MEDIUM, *sizes, *exact}), exact)

    def _has_returned_at_large(self) -> bool:
        """Then DEEP adds nothing: a stack that it would overflow, the larger call does too."""
        large = self._oracle.admit(self._largest) if self._largest_size == LARGE else ()
        return any(self._oracle[each].has_returned for each in large)

    def _climb(
        self,
        scaler: Scaler,
        sizes: Sequence[int],
        exact: Collection[int] = (),
        *,
        is_compared: bool = True,
    ) -> float | None:
        """Returns the original's time at the last size, if it got there."""
        last, seconds = 1, 0.0
        for size in sizes:
            found = (
                self._at_size(scaler, size, exact=size in exact, is_compared=is_compared)
                if _is_affordable(seconds, last, size)
                else None
            )
            if found is None:
                return None
            last, seconds = size, found
        return seconds

    def _at_size(
        self, scaler: Scaler, size: int, *, exact: bool, is_compared: bool
    ) -> float | None:
        slowest = 0.0
        for modes in [_BOTH] if size <= MEDIUM else [("mixed",), ("fresh",), ("repeated",)]:
            trials = self._caller.scaled(scaler, size, modes, exact=exact)
            if is_compared:
                known = self._comparison.tally.patched
                self._comparison.check([x for x in trials if x.key not in known])
            seen = [self._oracle[each] for each in self._oracle.admit(trials)]
            slowest = max([slowest, *(x.seconds + x.observation.building_seconds for x in seen)])
            if any(map(self._oracle.hung, trials)):
                return None
            if not trials or any(each.has_returned for each in seen):
                break
        return slowest

    def past_thresholds(self, corpus: Sequence[Trial], is_wanting: Callable[[], bool]) -> None:
        """Code that runs only on large inputs has its own branches, which want varied ones."""
        deadline = time.monotonic() + SEARCH_SECONDS
        plain = (x for x in corpus if self._oracle[x].has_returned and x.data.tag == "call")
        for number, trial in enumerate(islice(plain, 60)):
            for size in self._named:
                if not is_wanting() or time.monotonic() > deadline:
                    return
                scaler = Scaler(trial.data, self._form, self._keep)
                calls = filter(
                    None, (scaler.scaled(size + 1 + number * 7 % size, x) for x in MODES)
                )
                self._comparison.check(
                    [self._caller.trial(x, Origin.SCALED, budget_at(size)) for x in calls]
                )


def _is_affordable(seconds: float, at: int, size: int) -> bool:
    return seconds * size / at < LARGE_BUDGET / 2  # linear at the least
