"""Keeps the inputs that came nearest to what the search seldom reaches, to be varied most."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import NamedTuple

from coderefine.judge.coverage import ORIGINAL, PATCHED, Goal
from coderefine.judge.inputs import related
from coderefine.judge.inputs.shapes import Shape
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.requirements import Requirements
from coderefine.wire.observation import Approach, Observation
from coderefine.wire.values import Node

SHARE = 0.35  # of new inputs, while any goal is open
RARE = 40  # inputs that must meet a goal before it is left alone
PATIENCE = 200  # variations that come no nearer, likewise
KEPT = 12


class Near(NamedTuple):
    trial: Trial
    approach: Approach | None = None  # if the goal is that a comparison's two sides meet


@dataclass
class _Best:
    distance: float
    inputs: deque[Near] = field(default_factory=lambda: deque(maxlen=KEPT))
    hits: int = 0
    tries: int = 0

    @property
    def is_open(self) -> bool:
        return self.hits < RARE and self.tries < PATIENCE


class Focus:
    def __init__(self, requirements: Requirements, seed: object) -> None:
        self._ways, self._random = dict(requirements.ways), Random(str(seed))
        self._best: dict[Goal, _Best] = {}

    def note(self, trial: Trial, original: Observation, patched: Observation) -> None:
        reached = {ORIGINAL: set(original.reached), PATCHED: set(patched.reached)}
        for goal, way in list(self._ways.items()):
            if not way.isdisjoint(reached[goal.side]):
                distance = len(way - reached[goal.side]) * (goal.probe not in reached[goal.side])
                self._note(goal, distance, Near(trial))
        for each in patched.approaches:
            self._note(Goal(PATCHED, each.probe), each.distance, Near(trial, each))

    def _note(self, goal: Goal, distance: float, near: Near) -> None:
        if goal not in self._best or distance < self._best[goal].distance:
            self._best[goal] = _Best(distance)
        best = self._best[goal]
        if distance == best.distance:
            best.inputs.append(near)
            best.hits += not distance
        if best.hits >= RARE:
            self._ways.pop(goal, None)

    def pick(self, count: int = 1) -> Near | None:
        """Now and then, an input of which to make so many variations."""
        open_ = [each for each in self._best.values() if each.is_open and each.inputs]
        if not open_ or self._random.random() > SHARE:
            return None
        (best,) = self._random.choices(open_, [1 / (4 + each.hits) for each in open_])
        best.tries += count
        # Of two, the shorter: a change is then likelier to fall where it matters.
        return min(self._random.choices(best.inputs, k=2), key=lambda x: len(x.trial.data_key))

    def meeting(self, near: Near) -> Node | None:
        """Now and then, its data with one side of the comparison put in the other's place."""
        if not near.approach or self._random.random() > 0.4:
            return None
        data, shape = near.trial.data, Shape([near.trial.form])
        found = islice(related.meeting(data, near.approach), 40)
        fitting = list(filter(shape.holds, found) if shape.holds(data) else found)
        return self._random.choice(fitting) if fitting else None

    def reaching(self, goal: Goal) -> Iterator[Trial]:
        best = self._best.get(goal)
        return (each.trial for each in (best.inputs if best and not best.distance else ()))

    def nearest_to(self, goals: Collection[Goal]) -> Iterator[Trial]:
        known = (self._best[goal] for goal in goals if goal in self._best)
        return (each.trial for best in known for each in best.inputs)
