"""Runs a corpus on the patch alone. The original is idle, so copies of the patch take its core."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from coderefine.judge.behaviour import old_inputs
from coderefine.judge.behaviour.comparison import HASTY, Comparison, limit_for
from coderefine.judge.behaviour.corpus import Batch
from coderefine.judge.behaviour.oracle import Running, in_domain
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.trees.tree import Tree
from coderefine.wire import codec

MAX_TREES = 4  # the host cannot read the replies of more
START_SECONDS = 0.3  # of a further tree
AHEAD = 6  # batches for each tree; fewer at first, when it is likeliest to end early


@dataclass
class _Lane:
    tree: Tree
    seconds: float  # of all that it was given


class _Started(NamedTuple):
    answers: dict[Trial, Seen]
    running: Running


class Replay:
    """A remembered answer can only count as agreement. Where it does not, both trees run afresh."""

    def __init__(
        self, comparison: Comparison, sources: old_inputs.Sources, twin: Callable[[], Tree]
    ) -> None:
        """`twin` makes another patched tree."""
        self._comparison, self._sources, self._twin = comparison, sources, twin
        self._ahead: deque[_Started] = deque()

    def run(self, batches: Sequence[Batch], may_go_on: Callable[[], bool]) -> bool:
        """Returns whether it ran them all."""
        lanes = [_Lane(self._comparison.patched, 0)]
        affordable = sum(each.seconds for each in batches) / (2 * START_SECONDS)
        while len(lanes) + 1 <= min(os.cpu_count() or 1, MAX_TREES, affordable):
            lanes.append(_Lane(self._twin(), START_SECONDS))
        waiting, settled = deque(batches), 0
        while may_go_on():
            while waiting and len(self._ahead) < min(AHEAD * len(lanes), 2 + settled):
                batch, lane = waiting.popleft(), min(lanes, key=lambda each: each.seconds)
                lane.seconds += batch.seconds
                if not self._start(batch, lane.tree):
                    self._catch_up()
                    return False
            if not self._ahead:
                return True
            self._settle(self._ahead.popleft())
            settled += 1
        self._catch_up()
        return False

    def _catch_up(self) -> None:
        """A tree's guests share its files, so what may refuse a patch must run by itself."""
        for each in self._ahead:
            each.running.results()

    def _start(self, batch: Batch, tree: Tree) -> bool:
        """Not if this patch lacks its function or script."""
        trials = list(old_inputs.trials_in((each.trial for each in batch.entries), self._sources))
        if len(trials) < len(batch.entries):
            return False
        oracle, entries = self._comparison.oracle, dict(zip(trials, batch.entries, strict=True))
        known = {x: in_domain(x, codec.decode(y.answer)) for x, y in entries.items() if y.answer}
        known |= {x: oracle[x] for x in oracle.admit([x for x in trials if x not in known])}
        answers = {x: seen for x in trials if (seen := known.get(x))}
        limits = [
            limit_for(seen, HASTY)._replace(is_digested=entries[x].is_digested)
            for x, seen in answers.items()
        ]
        self._ahead.append(_Started(answers, Running(tree, list(answers), limits)))
        return True

    def _settle(self, started: _Started) -> None:
        count = self._comparison.count_if_alike
        runs = zip(started.answers.items(), started.running.results(), strict=True)
        if doubtful := [x for (x, seen), patched in runs if not count(x, seen, patched)]:
            self._catch_up()
            self._comparison.check(doubtful)
