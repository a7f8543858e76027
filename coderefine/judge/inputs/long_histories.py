"""Long runs of the tests' own steps, in any order, over the few values that the tests use.

A running total, an index or a heap goes wrong when one key is added, removed and added again. With
few keys and many steps, that soon happens.
"""

import builtins
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from coderefine.judge.inputs.blocks import body_of
from coderefine.judge.inputs.crossings import MADE_UP, variables_of
from coderefine.judge.inputs.moves import (
    OWN,
    Move,
    kind_of,
    makers,
    moves_of,
    opened,
    read_by,
    with_variables,
)
from coderefine.judge.inputs.shapes import Shape
from coderefine.judge.inputs.steps import appended
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.vocabulary import Vocabulary, places_in
from coderefine.judge.inputs.walk import Addition, assigned_by, renamed
from coderefine.wire.values import Node, dumps

LENGTH = 40  # steps
# Some kinds of move are rare in each history, or one that starts afresh would hide the others.
_WEIGHTS, _RARE = (0.03, 1, 1, 3), (0.03, 0.03, 0.2)
# After these, an ORM's objects show what happened to be loaded, which is not behaviour.
_DETACHING = ("close", "expunge", "expunge_all")
_AFRESH = re.compile("reset|clear")


class LongHistories:
    def __init__(self, scripts: Sequence[Trial], random: Random) -> None:
        self._scripts = [opened(each) for each in scripts if each.source.is_public]
        self._random, self._vocabulary = random, Vocabulary(self._scripts, random)

    def after(self, trial: Trial, seen: Seen, *, has_leads: bool) -> Iterator[Trial]:
        """Endless, or none: without leads, some steps must share an object."""
        steps = [each._replace(text=with_variables(each.text)) for each in trial.steps]
        set_up = _set_up(steps, seen)
        held = makers(replace(trial, steps=tuple(steps[:set_up])))
        peers = _peers(seen, set_up, held)
        kinds: dict[str, list[Move]] = {}
        for move in (x for script in self._scripts for x in moves_of(script, held)):
            if not move.makes or move.held[move.makes] in peers:
                kinds.setdefault(kind_of(move.steps[-1]), []).append(move)
        for kind in _DETACHING if seen.observation.queries else ():
            kinds.pop(kind, None)
        is_shared = any(move.held for each in kinds.values() for move in each)
        starts = [trial.varied(trial.steps[:x]) for x in (set_up, max(seen.touched, default=0) + 1)]
        body, _ = body_of(trial)
        while len(kinds) > 1 and (has_leads or is_shared):
            if body > set_up and self._random.random() < 0.5:
                yield self._within(trial, body, kinds, peers)
            else:
                yield self._history(self._random.choice(starts), kinds, peers)

    def _within(
        self, trial: Trial, body: int, kinds: dict[str, list[Move]], peers: dict[str, list[str]]
    ) -> Trial:
        """In the body of its `with` block, which it then leaves."""
        history = self._history(trial.varied(trial.steps[:body]), kinds, peers)
        return appended(history, Addition(list(trial.steps[body:]), trial.data.fields))

    def _history(
        self, start: Trial, kinds: dict[str, list[Move]], peers: dict[str, list[str]]
    ) -> Trial:
        pick = self._random.choice
        weights = [pick(_RARE if _is_idle(*each) else _WEIGHTS) for each in kinds.items()]
        history, moves = _History(start, self._vocabulary), list(kinds.values())
        while len(history.addition.steps) < LENGTH:
            move = pick(*self._random.choices(moves, weights))
            held = {name: pick(peers.get(each, [each])) for name, each in move.held.items()}
            if move.makes and self._random.random() < 0.5:
                del held[move.makes]  # what it makes gets no name, and the old object stays
            history.add(move, held)
        return appended(start, history.addition)


class _History:
    def __init__(self, start: Trial, vocabulary: Vocabulary) -> None:
        self.addition, self._vocabulary = Addition([]), vocabulary
        self._given, self._made, self._answer = map(start.fresh, ("given", "made", "answer"))
        self._scalars: dict[str, str] = {}
        vocabulary.begin()

    def add(self, move: Move, held: dict[str, str]) -> None:
        mapping, data = dict(held), move.script.data.fields
        for name, place in (x for step in move.steps for x in places_in(step.text)):
            if name in data and name not in mapping:
                value = self._vocabulary.redrawn(data[name], place)
                new = f"{self._given}_{len(self.addition.data)}"
                new = new if type(value) is Node else self._scalars.setdefault(dumps(value), new)
                mapping[name], self.addition.data[new] = new, value
                self.addition.shapes.setdefault(new, move.script.shapes.get(name) or Shape())
        # The same few names each time, since an observation shows every variable.
        *making, last = ([x for x in variables_of(step) if x not in held] for step in move.steps)
        last = [each for each in last if each not in read_by(move.steps[-1])]
        made = [*(x for each in making for x in each), *last[1:]]
        mapping |= {name: f"{self._made}_{at}" for at, name in enumerate(made)}
        mapping |= dict.fromkeys(last[:1], self._answer)
        texts = (renamed(step.text, mapping).replace(OWN, "self.") for step in move.steps)
        self.addition.steps += (Step(text, Role.ADDED) for text in texts)


def _is_idle(kind: str, moves: Sequence[Move]) -> bool:
    """Whether it starts afresh, or does nothing to what the script holds."""
    is_builtin = hasattr(builtins, kind) and not any(each.held for each in moves)
    return bool(_AFRESH.match(kind)) or is_builtin or all(each.makes for each in moves)


def _set_up(steps: Sequence[Step], seen: Seen) -> int:
    """How many of them it takes to make all that the script has names for."""
    last = max(seen.touched, default=0)
    is_naming = [not all(map(MADE_UP.fullmatch, assigned_by(x.text))) for x in steps[:last]]
    first_use = next((at for at in seen.touched[:-1] if not is_naming[at]), last)
    return max([first_use, *(at for at, each in enumerate(is_naming, 1) if each)])


def _peers(seen: Seen, steps: int, held: dict[str, str]) -> dict[str, list[str]]:
    """For each variable whose object is one of several of its class, all of those."""
    by_class: dict[str, list[str]] = {}
    for place, node in seen.objects(steps):
        if with_variables(place) in held:
            by_class.setdefault(node.detail, []).append(with_variables(place))
    return {name: each for each in by_class.values() if len(each) > 1 for name in each}
