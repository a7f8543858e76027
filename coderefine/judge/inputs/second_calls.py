"""Makes a call once more: beside the first, within it, or on its result."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from coderefine.guest.values import iterators
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.callbacks import MAX_CALLBACKS, given_by, passing
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.shapes import Shape
from coderefine.judge.inputs.steps import appended, inserted, replaced
from coderefine.judge.inputs.trials import RESULT, Role, Step, Trial, names_in
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.walk import Addition, renamed
from coderefine.source import names
from coderefine.wire.values import tag_of

DRAWS = 4
_CALL = re.compile(r"(\w+) = (await )?([\w.]+\(.*\))")
_PROTOCOL = re.compile(r"= next\(|\.__a?(enter|exit)__\(")  # these have an order of their own
_USED_UP = ("feed", iterators.LAZY, iterators.ASYNC_LAZY)  # two calls cannot share one
_ONCE_WITHIN = """\
def {name}(*args, **kwargs):
    if not {inside}:
        {inside}.append(None)
        {inside}.append({call})
    return ({callback})(*args, **kwargs)"""


class _Call(NamedTuple):
    at: int
    variable: str
    is_awaited: bool
    text: str


class SecondCalls:
    def __init__(self, mutator: Mutator) -> None:
        self._mutator = mutator

    def of(self, trial: Trial, seen: Seen, at: int, *, has_leads: bool) -> Iterator[Trial]:
        """`at` is a step that ran changed code."""
        found = _CALL.fullmatch(trial.steps[at].text)
        if not found or seen.moments[at].raised or _PROTOCOL.search(found.group()):
            return
        variable, awaiting, text = found.groups()
        call = _Call(at, variable, bool(awaiting), text)
        given = (x for name, x in seen.variables(at + 1).items() if name in names_in(text))
        if any(tag_of(each) in _USED_UP for each in given):
            return
        # How two tasks take turns is left to chance, so they are risked only for new state.
        if call.is_awaited and has_leads:
            yield from self._gathered(trial, call)
        if not call.is_awaited:
            yield from self._within_a_callback(trial, seen, call)
        yield from _on_its_result(trial, seen, call)

    def _others(self, trial: Trial, call: _Call) -> Iterator[tuple[str, Addition]]:
        """The call on a copy of its data, and then on variations of that."""
        data = trial.data.fields
        own = sorted(x for x in names_in(call.text) & data.keys() if recipes.is_plain(data[x]))
        mapping = {name: trial.fresh(f"other_{name}") for name in own}
        shapes = {mapping[name]: trial.shapes.get(name) or Shape() for name in own}
        copies = {mapping[name]: recipes.relabelled(data[name], recipes.APART) for name in own}
        text = renamed(call.text, mapping)
        yield text, Addition([], copies, shapes)
        self._mutator.begin(recipes.scalars_in(trial.data))
        for _ in range(DRAWS * bool(own)):
            varied = {x: self._mutator.mutate(each, shapes[x], 1) for x, each in copies.items()}
            yield text, Addition([], varied, shapes)

    def _gathered(self, trial: Trial, call: _Call) -> Iterator[Trial]:
        both = f"{call.variable}, {trial.fresh('again')}"
        for other, addition in self._others(trial, call):
            text = f"import asyncio; {both} = await asyncio.gather({call.text}, {other})"
            addition.steps = [Step(text, Role.ADDED)]
            yield replaced(trial, call.at, addition)

    def _within_a_callback(self, trial: Trial, seen: Seen, call: _Call) -> Iterator[Trial]:
        """As in a recursion that passes through a decorator, or a visitor that visits."""
        callbacks = given_by(trial.steps[: call.at + 1], seen.variables(len(trial.steps)))
        name, inside = trial.fresh("calling_back"), trial.fresh("inside")
        for callback in callbacks[:MAX_CALLBACKS]:
            for other, addition in self._others(trial, call):
                text = _ONCE_WITHIN.format(name=name, inside=inside, call=other, callback=callback)
                addition.steps = [Step(f"{inside} = []", Role.ADDED), Step(text, Role.REENTERING)]
                steps = [*addition.steps, *passing(trial.steps, callback, name)]
                yield inserted(trial, 0, addition).varied(steps)


def _on_its_result(trial: Trial, seen: Seen, call: _Call) -> Iterator[Trial]:
    """Where the result is of an argument's class, or has its hint."""
    held = seen.variables(call.at + 1)
    result, alike = held.get(call.variable), set(_hinted_as_its_result(trial, call))
    for name in sorted(names_in(call.text) & held.keys() - {call.variable}):
        are_objects = tag_of(result) == tag_of(held[name]) == "object"
        if name in alike or (are_objects and held[call.variable].detail == held[name].detail):
            again = "await " * call.is_awaited + renamed(call.text, {name: call.variable})
            yield appended(trial, Addition([Step(f"{trial.fresh('again')} = {again}", Role.ADDED)]))


def _hinted_as_its_result(trial: Trial, call: _Call) -> Iterator[str]:
    caller = trial.source
    if isinstance(caller, Caller) and call.variable == RESULT and caller.target.node.returns:
        hint = ast.dump(caller.target.node.returns)
        for each in names.parameters(caller.target.node):
            if each.annotation and ast.dump(each.annotation) == hint:
                yield caller.variable(each.arg)
