"""Compares on ever larger calls while the original keeps up, and at each size the code names."""

from collections.abc import Callable, Sized

from coderefine.judge.behaviour import Comparison
from coderefine.judge.domain import LARGE, LARGE_BUDGET
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.subject import Trial

DEEP = 1200  # items: past Python's recursion limit


class Ladder:
    def __init__(self, comparison: Comparison, unreached: Callable[[], Sized]) -> None:
        self._comparison, self._domain, self._unreached = comparison, comparison.domain, unreached
        self._is_quick = False
        sizes, self._old = comparison.constants.sizes, set(self._domain.constants.sizes)
        self.named = [each for each in sizes if each not in self._old][-4:]
        self.named += [each for each in sizes if each in self._old][-3:]

    def foresee(self) -> None:
        """The largest calls may take the original longer than all the others, so they start now."""
        domain = self._domain
        for scaler in domain.scalers(1):
            for size in (50, 500):
                trials = self._scaled(scaler, size, ("fresh", "repeated"))
                seen = [*map(domain.outcome, domain.admit(trials, probed=size <= 50))]
                if any(map(domain.hung, trials)):
                    return
            an_item = max((each.seconds / size for each in seen), default=0)
            sizes = [size for size in (DEEP, LARGE) if 0 < an_item * size < LARGE_BUDGET / 2]
            self._is_quick = bool(sizes)
            trials = [each for size in sizes for each in self._scaled(scaler, size, ("mixed",))]
            domain.foresee(trials, probed=False)

    def climb(self) -> None:
        if self._is_quick:  # the later calls' turn comes while the candidate runs the first
            modes, later = ("fresh", "repeated"), self._domain.scalers(3)[1:]
            trials = [each for scaler in later for each in self._scaled(scaler, 500, modes)]
            self._domain.foresee(trials, probed=False)
        exact = {size + step for size in self.named for step in (0, 1)}
        for number, scaler in enumerate(self._domain.scalers(3)):
            last = (1, 0.0)
            for size in sorted({50, 500, DEEP, LARGE} | exact):
                wanted = size in exact and (self._unreached() or not {size, size - 1} & self._old)
                if size > (500 if number else LARGE) and not wanted:
                    continue
                if last[1] * size / last[0] > LARGE_BUDGET / 2:  # growth is linear at the least
                    break
                seconds = self._at_size(scaler, size, exact=size in exact)
                if seconds is None:
                    break
                last = (size, seconds)

    def _at_size(self, scaler: Scaler, size: int, *, exact: bool) -> float | None:
        """The original's time there, or None if it did not finish."""
        domain, slowest = self._domain, 0.0
        for modes in (
            (("fresh", "repeated"),) if size <= 500 else (("mixed",), ("fresh",), ("repeated",))
        ):
            trials = self._scaled(scaler, size, modes, exact=exact)
            admitted = domain.admit(trials, probed=size <= 50)
            self._comparison.check(admitted, probed=size <= 50 or bool(self._unreached()))
            slowest = max([slowest, *(domain.outcome(each).seconds for each in admitted)])
            if any(domain.hung(each) for each in trials):
                return None
            if not trials or any(domain.outcome(each).returned for each in admitted):
                break
        return slowest

    def _scaled(
        self, scaler: Scaler, size: int, modes: tuple[str, ...], *, exact: bool = False
    ) -> list[Trial]:
        trials = (self._domain.scaled(scaler, size, mode, exact=exact) for mode in modes)
        return [each for each in trials if each]
