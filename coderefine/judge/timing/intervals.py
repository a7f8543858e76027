"""When paired timings show a win or a loss.

The interval is the sign test's, because it assumes nothing about the noise: on a shared machine a
mean or a best-of-N finds gains in unchanged code. Looking at several sample counts raises the
chance of a false win at the threshold from 0.5% to about 1.5%, so a winner is measured again.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import comb
from statistics import median

FIRST_LOOK, SECOND_LOOK = 8, 12  # pairs
LOOKS = (FIRST_LOOK, SECOND_LOOK, 16, 24, 32, 48, 64)
CONFIDENCE = 0.99
LOSS_RATIO = 1.10
LOSS_SECONDS = 2e-6  # a call

Pair = tuple[float, float]  # seconds a call: original, candidate


def interval(values: list[float]) -> tuple[float, float]:
    """For the median. Needs eight values or more."""
    count, ordered = len(values), sorted(values)
    outside, ways = 0, 1
    while 2 * (ways + comb(count, outside + 1)) <= (1 - CONFIDENCE) * 2**count:
        outside += 1
        ways += comb(count, outside)
    return ordered[outside], ordered[-1 - outside]


@dataclass
class Pairs:
    pairs: list[Pair] = field(default_factory=list)

    @property
    def ratios(self) -> list[float]:
        return [original / candidate for original, candidate in self.pairs]

    @property
    def ratio(self) -> float:
        return median(self.ratios)

    @property
    def seconds(self) -> Pair:
        return median(old for old, _ in self.pairs), median(new for _, new in self.pairs)

    def wins(self, min_speedup: float) -> bool | None:
        """None while it could go either way."""
        low, high = interval(self.ratios)
        if low >= min_speedup:
            return True
        return False if high < min_speedup or self._is_short_of(self.ratio, min_speedup) else None

    def _is_short_of(self, ratio: float, bar: float) -> bool:
        """Not halfway there after a dozen pairs: more would only cost time."""
        return len(self.pairs) >= SECOND_LOOK and ratio**2 < bar

    def loses(self) -> bool | None:
        low, high = interval(self.ratios)
        least, most = interval([candidate - original for original, candidate in self.pairs])
        if high < 1 / LOSS_RATIO and least > LOSS_SECONDS:
            return True
        cleared = low >= 1 / LOSS_RATIO or most <= LOSS_SECONDS
        return False if cleared or self._is_short_of(1 / self.ratio, LOSS_RATIO) else None

    def sample_until(self, sample: Callable[[], Pair], settled: Callable[["Pairs"], bool]) -> None:
        for count in LOOKS:
            while len(self.pairs) < count:
                self.pairs.append(sample())
            if len(self.pairs) == count and settled(self):
                return
