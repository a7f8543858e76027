"""Long runs of the tests' own steps, in any order, over the few values that the tests use.

A running total, an index or a heap goes wrong when one key is added, removed and added again. With
few keys and many steps, that soon happens.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import count
from random import Random
from typing import NamedTuple

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.crossings import MADE_UP, UNSAFE, variables_of
from coderefine.judge.inputs.observed import MANAGER
from coderefine.judge.inputs.shapes import Shape
from coderefine.judge.inputs.steps import appended
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.vocabulary import Vocabulary, places_in
from coderefine.judge.inputs.walk import Addition, assigned_by, renamed
from coderefine.wire.values import Node, dumps

LENGTH, MAX_MOVE = 40, 6  # steps
_WEIGHTS, _RARE = (0.03, 1, 1, 3), (0.03, 0.03, 0.2)
_AFRESH = re.compile("reset|clear")
_CALLEE = re.compile(r"\w+ = ([\w.]+)\(")


class _Move(NamedTuple):
    """A written step, after those that make its arguments."""

    script: Trial
    steps: Sequence[Step]
    held: dict[str, str]  # the variables that it takes from the start, by its own names for them


class LongHistories:
    def __init__(self, scripts: Sequence[Trial], random: Random) -> None:
        self._scripts, self._random = [x for x in scripts if x.source.is_public], random
        self._vocabulary = Vocabulary(self._scripts, random)

    def after(self, trial: Trial, seen: Seen, *, has_leads: bool) -> Iterator[Trial]:
        """Endless, or none: without leads, some steps must share an object."""
        ends = (_set_up(trial, seen), max(seen.touched, default=0) + 1)
        start, _ = starts = [trial.varied(trial.steps[:each]) for each in ends]
        kinds: dict[str, list[_Move]] = {}
        for move in (x for script in self._scripts for x in _moves(script, start)):
            kinds.setdefault(_kind(move.steps[-1]), []).append(move)
        is_shared = any(move.held for each in kinds.values() for move in each)
        while len(kinds) > 1 and (has_leads or is_shared):
            yield self._history(self._random.choice(starts), kinds)

    def _history(self, start: Trial, kinds: dict[str, list[_Move]]) -> Trial:
        # Some kinds are rare in each, or one that starts afresh would hide the others' work.
        weights = [self._random.choice(_RARE if _AFRESH.match(x) else _WEIGHTS) for x in kinds]
        addition, moves = Addition([]), list(kinds.values())
        self._vocabulary.begin()
        given, made, answer = map(start.fresh, ("given", "made", "answer"))
        scalars: dict[str, str] = {}
        while len(addition.steps) < LENGTH:
            move = self._random.choice(*self._random.choices(moves, weights))
            mapping, data = dict(move.held), move.script.data.fields
            for name, place in (x for step in move.steps for x in places_in(step.text)):
                if name in data and name not in mapping:
                    value = self._vocabulary.redrawn(data[name], place)
                    new = f"{given}_{len(addition.data)}"
                    new = new if type(value) is Node else scalars.setdefault(dumps(value), new)
                    mapping[name], addition.data[new] = new, value
                    addition.shapes.setdefault(new, move.script.shapes.get(name) or Shape())
            *making, last = move.steps
            numbered = (f"{made}_{number}" for number in count())
            for step, fresh in (*((x, numbered) for x in making), (last, iter([answer]))):
                own = (each for each in variables_of(step) if each not in mapping)
                mapping.update({x: next(fresh, None) or next(numbered) for x in own})
                addition.steps.append(Step(renamed(step.text, mapping), Role.ADDED))
        return appended(start, addition)


def _set_up(trial: Trial, seen: Seen) -> int:
    """How many steps it takes to make all that the script has names for, and goes on to use."""
    last = max(seen.touched, default=0)
    making = (
        at + 1
        for at, step in enumerate(trial.steps[:last])
        for name in assigned_by(step.text)
        if not MADE_UP.fullmatch(name) and any(name in x.names for x in trial.steps[at + 1 :])
    )
    first_use = next((at for at in seen.touched if _is_a_look(trial.steps[at])), last)
    return max([first_use, *making])


def _is_a_look(step: Step) -> bool:
    return all(map(MADE_UP.fullmatch, assigned_by(step.text)))


def _kind(step: Step) -> str:
    callee = _CALLEE.match(step.text)
    return MADE_UP.sub("", callee[1].rpartition(".")[-1] if callee else step.text)


def _makers(trial: Trial) -> dict[str, str]:
    """What was called to make each variable that the script named."""
    named = ((x, step) for step in trial.steps for x in assigned_by(step.text))
    return {x: _kind(step) for x, step in named if not MADE_UP.fullmatch(x)}


def _moves(script: Trial, start: Trial) -> Iterator[_Move]:
    ours = _makers(start)
    by_maker = {maker: name for name, maker in reversed(ours.items())}
    held = {x: x if x in ours else by_maker.get(y, "") for x, y in _makers(script).items()}
    held = {name: each for name, each in held.items() if each}
    for at, step in enumerate(script.steps):
        is_making = bool(held.keys() & assigned_by(step.text)) and not _goes_on_from_itself(step)
        steps, needed = [step], set(step.names)
        for earlier in reversed(script.steps[:at]):
            if (assigned_by(earlier.text) & needed) - held.keys():
                steps.insert(0, earlier)
                needed |= earlier.names
        data = (value for name, value in script.data.fields.items() if name in needed)
        is_usable = len(steps) <= MAX_MOVE and all(map(recipes.is_portable, data))
        is_safe = not any(UNSAFE.search(x.text) or MANAGER in x.text for x in steps)
        if _acts(step) and not is_making and is_usable and is_safe:
            yield _Move(script, steps, {x: each for x, each in held.items() if x in needed})


def _goes_on_from_itself(step: Step) -> bool:
    """As `state = apply(state, event)` does."""
    nodes = ast.walk(ast.parse(step.text))
    read = {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Load)}
    return not read.isdisjoint(assigned_by(step.text))


def _acts(step: Step) -> bool:
    """Whether it is a simple statement that does more than look into an earlier result."""
    statement, *_ = ast.parse(step.text).body
    is_simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.Delete | ast.Expr)
    return is_simple and not re.fullmatch(r"\w+ = (\w+\()?value\d+[^(]*", step.text)
