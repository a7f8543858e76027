"""A script goes on with its later steps once more, with one datum at an edge.

What the first time left behind is then stale, unless that value too makes the patch forget it.
"""

from collections.abc import Iterator
from itertools import islice

from coderefine.judge.inputs.shapes import Shape
from coderefine.judge.inputs.steps import appended, once_more
from coderefine.judge.inputs.trials import Role, Step, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.inputs.walk import Addition, renamed
from coderefine.wire.values import Node, Value

MAX_ENCORES, MAX_STEPS = 12, 12


def encores(trial: Trial, seen: Seen) -> Iterator[Trial]:
    return islice(_encores(trial, seen), MAX_ENCORES)


def _encores(trial: Trial, seen: Seen) -> Iterator[Trial]:
    """Of the data that a step is given before the last one that runs changed code."""
    last = max(seen.touched, default=0)
    for start in reversed(range(max(0, last - MAX_STEPS), last)):
        for name in sorted(trial.steps[start].names.intersection(trial.data.names)):
            shape = trial.shapes.get(name) or Shape()
            for edge in filter(shape.holds, _edges(trial.data.fields[name], shape)):
                other = trial.fresh(f"other_{name}")
                first = Step(renamed(trial.steps[start].text, {name: other}), Role.ADDED)
                varied = appended(trial, Addition([first], {other: edge}, {other: shape}))
                yield once_more(varied, *(at for at in seen.touched if at > start))


def _edges(value: Value, shape: Shape) -> list[Value]:
    if type(value) is bool:
        return [not value]
    if type(value) in (int, float):
        return list(filter(shape.allows, [type(value)(0), -value] if value else [type(value)(1)]))
    if type(value) is Node and value.tag in ("list", "dict", "set", "tuple"):
        return [Node(value.tag)] * bool(value.children)
    return [""] * bool(value and type(value) is str)
