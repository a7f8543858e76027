"""Simpler calls of the same shape, to make a counterexample easy to read."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe, bare, fields_of, like, with_fields
from coderefine.judge.inputs.shapes import Form, Shape

FIRST_BATCH, BATCH = 6, 30  # after a step that worked, the next is seldom far off


def shrink(
    call: Recipe, form: Form, first_failing: Callable[[list[Recipe]], Recipe | None]
) -> Recipe:
    """`first_failing` picks a call that still shows the difference, or raises StopIteration."""
    tried = {recipes.key(call)}

    def untried(calls: Iterator[Recipe]) -> Iterator[Recipe]:
        for each in calls:
            if (key := recipes.key(each)) not in tried:
                tried.add(key)
                yield each

    options = untried(_simpler_fields(call, form))
    count = FIRST_BATCH
    try:
        while batch := list(islice(options, count if recipes.size_of(call) < 100 else 4)):
            count = BATCH
            if (found := first_failing(batch)) is not None:
                # The rest of the batch may have failed too, so it must stay open to later tries.
                tried.difference_update(map(recipes.key, batch[batch.index(found) + 1 :]))
                call, count = found, FIRST_BATCH
                options = untried(_simpler_fields(call, form))
    except StopIteration:
        pass
    return call


def simpler(recipe: Recipe, shape: Shape) -> Iterator[Recipe]:
    inner = bare(recipe)
    form = shape.form_of(inner)
    if form is None or form.tag == "choice":
        return
    if form.fields is not None:
        yield from (like(recipe, each) for each in _simpler_fields(inner, form))
    elif form.item is not None:
        for items in _simpler_items(inner[2], form.item):
            yield like(recipe, recipes.with_items(inner, items))
    elif form.tag == "bytes":
        yield from (["bytes", text, []] for text in _simpler_scalars(inner[1]))
    else:
        yield from _simpler_scalars(inner)


def _simpler_fields(recipe: Recipe, form: Form) -> Iterator[Recipe]:
    fields = fields_of(recipe)
    shapes = {name: shape for name, shape in (form.fields or {}).items() if name in fields}
    for name in shapes:
        if name not in form.required:
            yield with_fields(recipe[0], recipe[1], {k: v for k, v in fields.items() if k != name})
    # In turn, so that one long argument does not use up all the tries.
    streams = {name: simpler(fields[name], shape) for name, shape in shapes.items()}
    while streams:
        for name, stream in list(streams.items()):
            values = list(islice(stream, 2))
            yield from (with_fields(recipe[0], recipe[1], {**fields, name: v}) for v in values)
            if not values:
                del streams[name]


def _shorter(items: Any) -> Iterator[Any]:
    width = len(items)
    while width:
        starts = range(0, len(items), width)
        yield from (
            items[:at] + items[at + width :] for at in (starts[::-1][: 8 if width > 1 else 40])
        )
        width //= 2


def _simpler_items(items: list[Recipe], shape: Shape) -> Iterator[list[Recipe]]:
    if len(items) > 20:  # a long run of one value is short to print
        yield items[:1] * len(items)
    yield from _shorter(items)
    for at, item in enumerate(items[:12]):
        for value in simpler(item, shape):
            yield [*items[:at], value, *items[at + 1 :]]
            if items.count(item) > 1:  # twins may have to stay twins
                yield [value if each == item else each for each in items]


def _simpler_scalars(value: Recipe) -> Iterator[Recipe]:
    if type(value) is str:
        yield from _shorter(value)
        if len(value) > 20:
            yield "a" * len(value)
    elif type(value) is int:
        size, sign = abs(value), -1 if value < 0 else 1
        steps = (
            0,
            1,
            2,
            size // 1000,
            size // 10,
            size // 2,
            size * 3 // 4,
            size * 9 // 10,
            size - 1,
        )
        yield from (sign * each for each in steps if 0 <= each < size)
        yield from [size] if value < 0 else []
    elif type(value) is float and math.isfinite(value):
        for each in (0.0, 1.0, 0.1, float(round(value)), round(value, 1), round(value, 3)):
            if (len(repr(each)), abs(each)) < (len(repr(value)), abs(value)):
                yield each
