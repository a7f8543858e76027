"""When paired timings show a win, on made-up clocks."""

import itertools
import random
from types import SimpleNamespace

from coderefine.judge.timing.intervals import Pairs, interval
from coderefine.judge.timing.race import Race
from coderefine.judge.timing.size_classes import SizeClass
from coderefine.judge.timing.stopwatch import growth
from coderefine.wire.messages import Sample


def test_the_interval_is_the_sign_tests():
    assert interval(list(range(8))) == (0, 7)
    assert interval(list(range(12))) == (1, 10)
    assert interval(list(range(64))) == (21, 42)


def race(ratio, seed, seconds=1e-3):
    """On a made-up clock whose noise has a long tail."""
    noise, pairs = random.Random(seed), Pairs()

    def sample():
        return tuple(seconds * each * (1 + noise.expovariate(10)) for each in (ratio, 1))

    pairs.sample_until(sample, lambda each: None not in (each.wins(1.1), each.loses()))
    return pairs


def test_noise_never_wins_and_a_modest_gain_does():
    assert not any(race(1.0, seed).wins(1.1) for seed in range(300))
    assert all(race(1.3, seed).wins(1.1) for seed in range(100))


def test_a_loss_counts_only_past_two_microseconds():
    assert race(0.5, 0).loses() is True
    assert race(0.5, 0, seconds=1e-6).loses() is False


def test_a_loss_near_the_most_that_is_excused_is_measured_for_longer():
    def pairs_taken(*ratios):
        seconds = itertools.cycle(ratios)
        watch = SimpleNamespace(
            size_class=SizeClass("a call", (), 1),
            get_ready=lambda *_: None,
            sample=lambda tree, _: Sample(1e-4 * (next(seconds) if tree == "old" else 1), 0, ""),
        )
        contest = Race(("old", "new"), 1.1, 0, print)
        contest.run([watch])
        return len(contest.best.pairs.pairs)

    assert pairs_taken(0.3, 0.4) == 64
    assert pairs_taken(0.2, 0.3) == pairs_taken(0.4, 0.5) == 8


def test_growth_is_read_from_the_lengths_that_were_timed():
    assert growth((72, 72**1.6), (504, 504**1.6)) == "quadratic"
    assert growth((72, 72.0), (504, 504.0)) == "linear"
