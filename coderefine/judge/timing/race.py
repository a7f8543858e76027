"""Samples both trees in pairs until it is clear, for each size class, who wins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random

from coderefine.judge import criteria
from coderefine.judge.criteria import Code, Refusal, Timed
from coderefine.judge.inputs.calls import SMALL
from coderefine.judge.timing.intervals import FIRST_LOOK, Pair, Pairs, interval
from coderefine.judge.timing.size_classes import SizeClass
from coderefine.judge.timing.stopwatch import Stopwatch, growth
from coderefine.judge.trees.tree import Tree
from coderefine.judge.verdict import Speedup
from coderefine.wire.messages import Sample

# A win needs no second timing if it is this far over the bar; on calls, if it is twice the bar.
WORKLOAD_MARGIN = 0.25

# Told of a pair of samples whose results differ. It raises, unless that is excused.
OnMismatch = Callable[[Stopwatch, Sample, Sample], None]


@dataclass(eq=False)
class Measured:
    watch: Stopwatch
    pairs: Pairs = field(default_factory=Pairs)
    peaks: list[tuple[int, int]] = field(default_factory=list)
    first_turn: int = 0

    @property
    def size_class(self) -> SizeClass:
        return self.watch.size_class

    @property
    def speedup(self) -> Speedup:
        each, pairs = self.size_class, self.pairs
        low, high = interval(pairs.ratios)
        return Speedup(
            pairs.ratio,
            low,
            high,
            each.label,
            each.size,
            each.scaled,
            *pairs.seconds,
            len(pairs.pairs),
        )

    @property
    def peak(self) -> tuple[int, int]:
        """The least that the growth could be."""
        return max(old for old, _ in self.peaks), min(new for _, new in self.peaks)

    def is_of(self, other: "Measured") -> bool:
        mine, theirs = self.size_class, other.size_class
        return bool(mine.trials and theirs.trials) and mine.source is theirs.source


def _is_overhead_settled(measured: Measured, pairs: Pairs) -> bool:
    """A loss near the most that is excused should not be decided by eight noisy pairs."""
    speedup = measured.speedup
    is_near = speedup.low < 1 / criteria.OVERHEAD_RATIO < speedup.high
    return speedup.scaled or not (is_near and pairs.loses())


class Race:
    def __init__(
        self, trees: tuple[Tree, Tree], bar: float | None, seed: int, on_mismatch: OnMismatch
    ) -> None:
        """With no `bar`, no win is needed."""
        self._trees, self._bar, self._on_mismatch = trees, bar, on_mismatch
        self._random = Random(seed)
        self.measured: list[Measured] = []

    def run(self, watches: Sequence[Stopwatch]) -> None:
        # Eight pairs on each first: a clear answer on one class spares many samples on another.
        for watch in watches:
            self.measured.append(each := Measured(watch))
            self._measure(each, partial(_is_overhead_settled, each))
            if each.pairs.loses() and not criteria.is_small_overhead(each.speedup):
                return
        for each in sorted(self.measured, key=lambda each: -each.pairs.ratio):
            self._measure(each, self._is_win_settled)
        for each in self.measured if self.has_win or self._bar is None else ():
            self._measure(each, lambda pairs: pairs.loses() is not None)

    @property
    def has_win(self) -> bool:
        return any(map(self._wins, self.measured))

    def _wins(self, measured: Measured) -> bool:
        return self._bar is not None and bool(measured.pairs.wins(self._bar))

    def _is_win_settled(self, pairs: Pairs) -> bool:
        return self._bar is None or self.has_win or pairs.wins(self._bar) is not None

    def _measure(self, measured: Measured, is_settled: Callable[[Pairs], bool]) -> None:
        def sample() -> Pair:
            turn = measured.first_turn + len(measured.peaks)
            measured.watch.get_ready(self._trees, turn)
            order = self._random.sample(self._trees, len(self._trees))
            taken = {tree: measured.watch.sample(tree, turn) for tree in order}
            old, new = (taken[tree] for tree in self._trees)
            if old.digest != new.digest:
                self._on_mismatch(measured.watch, old, new)
            measured.peaks.append((old.memory, new.memory))
            return old.seconds, new.seconds

        measured.pairs.sample_until(sample, is_settled)

    @property
    def best(self) -> Measured:
        wins = list(filter(self._wins, self.measured))
        return max(wins or self.measured, key=lambda each: each.speedup.low)

    def run_again(self) -> None:
        """The winning class on fresh samples, which are then the ones reported."""
        best, bar = self.best, self._bar
        if bar is not None:
            fresh = Measured(best.watch, first_turn=len(best.peaks))
            self._measure(fresh, lambda pairs: pairs.wins(bar) is not None)
            self.measured[self.measured.index(best)] = fresh
            if not self._wins(fresh):
                raise Refusal(Code.GAIN_DID_NOT_HOLD, bar=bar, speedup=fresh.speedup)

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether every pair cleared the bar by far, which luck does not give."""
        if self._bar is None:
            return True
        margin = self._bar if self.best.size_class.trials else WORKLOAD_MARGIN
        return min(self.best.pairs.ratios) >= self._bar + margin

    def outcome(self) -> list[Timed]:
        def is_outgrown(measured: Measured) -> bool:
            larger = (x for x in self.measured if x.is_of(measured) and x.size_class.scaled)
            return any(x.size_class.size == SMALL and not x.pairs.loses() for x in larger)

        return [
            Timed(x.speedup, self._wins(x), bool(x.pairs.loses()), is_outgrown(x))
            for x in self.measured
            if len(x.peaks) >= FIRST_LOOK  # or a sample failed
        ]

    def overhead(self) -> tuple[Speedup, int] | None:
        """An excused loss, and about the size at which the two trees break even."""
        for small in (each for each in self.measured if each.pairs.loses()):
            for large in (x for x in self.measured if x.is_of(small) and x.size_class.scaled):
                lost, won = (
                    abs(old - new) for old, new in (small.pairs.seconds, large.pairs.seconds)
                )
                start, end = small.size_class.size, large.size_class.length
                return small.speedup, round(start + (end - start) * lost / (lost + won))
        return None

    def growth(self) -> tuple[str, str] | None:
        best = self.best
        scaled = [x for x in self.measured if x.size_class.scaled and x.is_of(best)][:2]
        if len({each.size_class.length for each in scaled}) < 2:
            return None
        small, large = ([(x.size_class.length, each) for each in x.pairs.seconds] for x in scaled)
        old, new = map(growth, small, large)
        return old, new
