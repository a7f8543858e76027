"""Simpler inputs that still show a difference, to make a counterexample easy to read."""

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from coderefine.judge.inputs.recipes import BINARY, fields_of, with_fields
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.judge.inputs.trials import Trial
from coderefine.wire.values import Node, Value, dumps

FIRST_BATCH, BATCH, LARGE_BATCH = 6, 30, 4  # after a try that worked, the next is seldom far off
LARGE, LONG, FEW = 100, 20, 3
HASTY_MISSES, MISSES, MISSES_A_STEP = 12, 40, 4
MAX_COUNTED = 2000  # a larger number reads no better for being one less


def shrink(
    trial: Trial, first_failing: Callable[[list[Trial]], Trial | None], *, is_hasty: bool = False
) -> Trial:
    """`first_failing` picks one that still shows the difference, perhaps cut short, or raises
    TimeoutError.

    A long input is left as it is once enough tries in a row have failed; in haste, a few.
    """
    tried = {trial.key}

    def untried(parent: Trial) -> Iterator[Trial]:
        for each in _simpler_trials(parent):
            if each.key not in tried and each.steps:
                tried.add(each.key)
                yield each

    options, count, misses = untried(trial), FIRST_BATCH, 0
    try:
        while batch := list(islice(options, count if trial.size < LARGE else LARGE_BATCH)):
            is_long = trial.size > LONG
            most = HASTY_MISSES if is_hasty else MISSES + MISSES_A_STEP * len(trial.steps)
            count, misses = FIRST_BATCH if is_long else BATCH, misses + len(batch)
            if found := first_failing(batch):
                # The rest of the batch may have failed too, so it must stay open to later tries.
                rest = batch[batch.index(found) + 1 :] if found in batch else batch
                tried.difference_update(each.key for each in rest)
                tried.add(found.key)
                trial, options, count, misses = found, untried(found), FIRST_BATCH, 0
            elif is_long and misses >= most:
                break
    except TimeoutError:
        pass
    return trial


def _simpler_trials(trial: Trial) -> Iterator[Trial]:
    yield trial.varied(_needed_by_last(trial))
    yield from map(trial.varied, _shorter(trial.steps))
    for at, step in enumerate(trial.steps):
        yield from (trial.with_text(at, text) for text in without_a_keyword(step.text))
    yield from (trial.varied(None, each.fields) for each in _simpler_fields(trial.data, trial.form))


def _needed_by_last(trial: Trial) -> list[Any]:
    """The steps that share a variable with the last, at any remove."""
    names: set[str] = set()
    kept: list[Any] = []
    for step in reversed(trial.steps):
        target, is_assignment, _ = step.text.partition(" = ")
        if not kept or target in names or not (is_assignment and target.isidentifier()):
            kept.append(step)
            names |= step.names
    return kept[::-1]


def without_a_keyword(text: str) -> Iterator[str]:
    tree = ast.parse(text)
    for call in [each for each in ast.walk(tree) if isinstance(each, ast.Call)]:
        keywords = call.keywords
        for dropped in keywords:
            call.keywords = [each for each in keywords if each is not dropped]
            yield ast.unparse(tree)
        call.keywords = keywords


def simpler(recipe: Value, shape: Shape) -> Iterator[Value]:
    form = shape.form_of(recipe)
    if type(recipe) is Node and recipe.tag == "nest":
        yield from recipe.children[:1]
    if form is None or form.tag == "choice":
        return
    if form.fields is not None:
        yield from _simpler_fields(recipe, form)
    elif form.item is not None:
        yield from map(recipe.with_children, _simpler_items(list(recipe.children), form.item))
    elif form.tag in BINARY:
        yield from (Node(form.tag, text) for text in _simpler_text(recipe.detail))
    else:
        yield from _simpler_text(recipe) if type(recipe) is str else _simpler_number(recipe)


def _simpler_fields(recipe: Node, form: Form) -> Iterator[Node]:
    fields = fields_of(recipe)
    shapes = {name: shape for name, shape in (form.fields or {}).items() if name in fields}
    for name in sorted(shapes.keys() - form.required):
        yield with_fields(recipe, {each: value for each, value in fields.items() if each != name})
    # In turn, so that one long argument does not use up all the tries.
    streams = {name: simpler(fields[name], shape) for name, shape in shapes.items()}
    while streams:
        for name, stream in list(streams.items()):
            values = list(islice(stream, 2))
            yield from (with_fields(recipe, {**fields, name: value}) for value in values)
            if not values:
                del streams[name]


def _shorter(items: Any) -> Iterator[Any]:
    widths = [len(items) >> halvings for halvings in range(len(items).bit_length())]
    if len(items) > LONG:  # where only the length matters, this finds it in a few tries
        yield from (items[:-width] for width in widths)
    for width in widths:
        starts = range(0, len(items), width)[::-1][: 8 if width > 1 else 40]
        yield from (items[:at] + items[at + width :] for at in starts)


def _simpler_items(items: list[Value], shape: Shape) -> Iterator[Sequence[Value]]:
    # A run of one value is short to print, and its items can be simplified together.
    runs = [items[:1] * len(items), items[:1] * (len(items) - 1) + items[-1:]]
    yield from runs if len(items) > LONG else ()
    yield from _shorter(items)
    yield from runs if len(items) > FEW else ()
    keys = list(map(dumps, items))
    for at, item in enumerate(items[:12]):
        for value in simpler(item, shape):
            if keys.count(keys[at]) > 1:  # twins may have to stay twins
                yield [value if key == keys[at] else x for key, x in zip(keys, items, strict=True)]
            yield [*items[:at], value, *items[at + 1 :]]


def _simpler_text(text: str) -> Iterator[str]:
    lines = text.splitlines(keepends=True)
    yield from map("".join, _shorter(lines) if len(lines) > 1 else ())
    yield from _shorter(text)
    yield from ["a" * len(text)] * (len(text) > LONG)


def _simpler_number(value: Value) -> Iterator[Value]:
    if type(value) is int:
        size, sign = abs(value), -1 if value < 0 else 1
        parts = [size // 1000, size // 10, size // 2, size * 3 // 4, size * 9 // 10]
        parts += [size - 1] * (size < MAX_COUNTED)
        yield from (sign * each for each in (0, 1, 2, *parts) if 0 <= each < size)
        yield from [size] * (value < 0)
    elif type(value) is float and math.isfinite(value):
        for each in (0.0, 1.0, 0.1, float(round(value)), round(value, 1), round(value, 3)):
            if (len(repr(each)), abs(each)) < (len(repr(value)), abs(value)):
                yield each
