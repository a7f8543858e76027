"""The rules of "faster": a win on one size class, a loss on none, and no hidden price."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from statistics import median
from typing import Any

from coderefine.judge import counterexamples
from coderefine.judge.behaviour import Comparison
from coderefine.judge.intervals import Pair, Pairs, interval
from coderefine.judge.refusal import Refusal
from coderefine.judge.size_classes import SizeClass, largest_class
from coderefine.judge.stopwatch import Sample, Stopwatch, growth
from coderefine.judge.verdict import Counterexample, Speedup

PAYBACK_CALLS = 1000
SETUP_NOISE = 0.0005  # seconds: a new process pays about this for running any definition
MEMORY_FACTOR, MEMORY_BYTES = 4, 50 << 20


@dataclass
class Measured:
    size_class: SizeClass
    pairs: Pairs = field(default_factory=Pairs)
    samples: list[tuple[Sample, Sample]] = field(default_factory=list)

    @property
    def speedup(self) -> Speedup:
        each, pairs = self.size_class, self.pairs
        low, high = interval(pairs.ratios)
        count = len(pairs.pairs)
        return Speedup(
            pairs.ratio, low, high, each.label, each.size, each.scaled, *pairs.seconds, count
        )

    @property
    def extra_setup(self) -> float:
        return median(new.setup - old.setup for old, new in self.samples) - SETUP_NOISE

    @property
    def pays_back(self) -> bool:
        saved = median(original - candidate for original, candidate in self.pairs.pairs)
        return self.extra_setup <= PAYBACK_CALLS * saved


class Race:
    def __init__(self, comparison: Comparison, classes: list[SizeClass], *, must_win: bool) -> None:
        self._comparison, self._domain = comparison, comparison.domain
        self._options = self._domain.subject.workspace.options
        self._stopwatch = Stopwatch(self._domain)
        self._versions = (self._domain.original, comparison.version)
        self._must_win = must_win
        self._random = Random(self._options.seed)
        self._measured = [Measured(each) for each in classes]
        self._memory: tuple[int, int] | None = None
        self.best: Measured | None = None

    def run(self) -> None:
        """Raises the refusal, if there is one."""
        for each in sorted(self._measured, key=lambda each: each.size_class.size)[:2]:
            self._stopwatch.look_for_state(self._versions[1], each.size_class)
        largest = None if self._options.workload else largest_class(self._domain)
        # Eight pairs on each first: a clear answer on one class spares many samples on another.
        for each in self._measured:
            self._measure(each, lambda _: True)
        for each in sorted(self._measured, key=lambda each: -each.pairs.ratio):
            self._measure(each, self._is_win_settled)
        if largest and self._is_worth_timing(largest):
            self._measured.append(Measured(largest))
            self._measure(self._measured[-1], self._is_win_settled)
        if self._has_win() or not self._must_win:
            for each in self._measured:
                self._measure(each, lambda pairs: pairs.loses() is not None)
        self._check_memory(largest)
        self._choose()

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether every pair cleared twice the bar, which no luck in choosing or stopping gives."""
        return bool(self.best and min(self.best.pairs.ratios) >= 2 * self._options.min_speedup)

    def run_again(self) -> None:
        """The winning class on fresh samples, which are then the ones reported."""
        if self.best and self._must_win:
            fresh = Measured(self.best.size_class)
            self._measure(fresh, lambda pairs: pairs.wins(self._options.min_speedup) is not None)
            self._measured[self._measured.index(self.best)] = self.best = fresh
            if not self._is_win(fresh):
                raise self._refusal(f"The gain did not hold when measured again: {fresh.speedup}.")

    def _is_win(self, measured: Measured) -> bool:
        return bool(measured.pairs.wins(self._options.min_speedup)) and measured.pays_back

    def _has_win(self) -> bool:
        return any(each.pairs.pairs and self._is_win(each) for each in self._measured)

    def _is_win_settled(self, pairs: Pairs) -> bool:
        needed = self._must_win and not self._has_win()
        return not needed or pairs.wins(self._options.min_speedup) is not None

    def _is_worth_timing(self, largest: SizeClass) -> bool:
        """Whether its one rough run hints at a loss, or at the only win."""
        (trial,) = largest.trials
        original = self._domain.outcome(trial).seconds
        candidate = self._comparison.seconds.get(trial.key, original)
        if candidate > 1.25 * original:
            return original > 1e-4 and (self._has_win() or not self._must_win)
        return self._must_win and not self._has_win() and 1.25 * candidate < original < 0.3

    def _measure(self, measured: Measured, settled: Callable[[Pairs], bool]) -> None:
        workers = self._stopwatch.workers(measured.size_class)

        def sample() -> Pair:
            worker = workers[len(measured.samples) % len(workers)]
            order = self._random.sample((0, 1), 2)
            taken = {
                side: self._stopwatch.sample(self._versions[side], measured.size_class, worker)
                for side in order
            }
            if taken[0].digest != taken[1].digest:
                if self._stopwatch.notice_drift(measured.size_class, worker, taken[0]):
                    return sample()
                self._explain_results(measured)
            measured.samples.append((taken[0], taken[1]))
            return taken[0].seconds, taken[1].seconds

        measured.pairs.sample_until(sample, settled)
        if measured.pairs.loses():
            self.best = measured
            raise self._refusal(f"It is slower: {measured.speedup}.", slower=True)

    def _explain_results(self, measured: Measured) -> None:
        """The timed calls gave different results. Unless that was excused, it is a difference."""
        if self._comparison.inexact:
            return
        trials = measured.size_class.trials
        self._comparison.check(trials, probed=False)
        if not self._comparison.inexact:
            code = counterexamples.script(self._domain, trials[:5])
            usual = counterexamples.outcome_text(self._domain.outcome(trials[:5][-1]))
            example = Counterexample(
                code, usual, "gives another result when repeated", "the result"
            )
            reason = (
                f"The results differ when the calls are repeated, on {measured.size_class.label}."
            )
            raise Refusal("differs", reason, counterexample=example)

    def _check_memory(self, largest: SizeClass | None) -> None:
        peaks = [
            (max(old.memory for old, _ in each.samples), min(new.memory for _, new in each.samples))
            for each in self._measured
        ]
        if largest and largest.trials[0].key not in self._comparison.lean:
            candidate = self._stopwatch.sample(self._versions[1], largest, None, once=True).memory
            if candidate > MEMORY_BYTES:
                original = self._stopwatch.sample(
                    self._versions[0], largest, None, once=True
                ).memory
                peaks.append((original, candidate))
        self._memory = max(peaks, key=max)
        for original, candidate in peaks:
            if candidate > MEMORY_FACTOR * original and candidate - original > MEMORY_BYTES:
                self._memory = (original, candidate)
                raise self._refusal(
                    f"Its peak memory grows from {original >> 20} MB to {candidate >> 20} MB."
                )

    def _choose(self) -> None:
        wins = [each for each in self._measured if self._is_win(each)]
        self.best = max(wins or self._measured, key=lambda each: each.speedup.low)
        if wins or not self._must_win:
            return
        if self.best.pairs.wins(self._options.min_speedup):
            raise self._refusal(
                f"It moves {self.best.extra_setup * 1000:.1f} ms of work to import time, which "
                f"{PAYBACK_CALLS:,} calls do not pay back."
            )
        raise self._refusal(
            f"No gain of {self._options.min_speedup:.2f}× was shown; at best {self.best.speedup}."
        )

    def _refusal(self, reason: str, *, slower: bool = False) -> Refusal:
        return Refusal("not-faster", reason, slower=slower, **self.details())

    def reason(self) -> str:
        assert self.best
        wins = [each.size_class for each in self._measured if self._is_win(each)]
        text = f"It is faster: {self.best.speedup}."
        if all(each.scaled for each in wins):
            size = min(each.size for each in wins)
            text += f" The gain is shown on scaled inputs alone, from size {size:,}."
        return text

    def details(self) -> dict[str, Any]:
        done = [each for each in self._measured if each.pairs.pairs]
        scaled = [each for each in done if each.size_class.scaled][:2]
        growths = None
        if len(scaled) == 2:
            small, large = ([(e.size_class.length, s) for s in e.pairs.seconds] for e in scaled)
            growths = (growth(small[0], large[0]), growth(small[1], large[1]))
        return {
            "speedup": self.best.speedup if self.best else None,
            "classes": tuple(each.speedup for each in done),
            "growth": growths,
            "peak_memory": self._memory,
        }
