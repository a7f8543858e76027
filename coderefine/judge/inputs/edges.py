"""Every awkward value in every place of a call, one at a time, so that none is left to luck."""

import math
from collections.abc import Iterator
from itertools import permutations

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.recipes import Recipe, bare, fields_of, like, with_fields
from coderefine.judge.inputs.shapes import Form, Shape

_INTS = (0, 1, -1, 2, -7, 257, 2**53 + 1, 2**64 - 1, -(2**64) - 1)
_FLOATS = (0.0, -0.0, 0.1, -1.5, 1e16)
_TEXTS = ("", " ", "\n", "É", "ß", "İ", "²", "٣", "\u00a0", "0", "_", "A")


def edge_calls(call: Recipe, form: Form, constants: Constants) -> Iterator[Recipe]:
    fields = fields_of(call)
    for name, shape in (form.fields or {}).items():
        if name in fields:
            values = _edges(fields[name], shape, constants)
        else:
            values = (v for each in shape.forms for v in _plain(None, each, shape, constants))
        for value in values:
            merged = {**fields, name: value}
            order = merged if name in fields else {**(form.fields or {}), **merged}
            yield with_fields(call[0], call[1], {k: merged[k] for k in order if k in merged})


def crossed_calls(call: Recipe, form: Form) -> Iterator[Recipe]:
    """Where two arguments are of one class: each with one field of the other, so that they agree
    in part. This needs no way to make that field's values."""
    given, shapes = fields_of(call), form.fields or {}
    objects = [
        (name, bare(each))
        for name, each in given.items()
        if recipes.tag_of(bare(each)) in ("new", "object") and name in shapes
    ]
    for (name, mine), (_, theirs) in permutations(objects, 2):
        kind = shapes[name].form_of(mine) if mine[:2] == theirs[:2] else None
        for field, value in fields_of(theirs).items() if kind else ():
            shared = any(recipes.tag_of(x) in ("label", "ref") for x in recipes.walk(value))
            if kind and field in (kind.fields or ()) and not shared:
                mixed = with_fields(mine[0], mine[1], fields_of(mine) | {field: value})
                yield with_fields(call[0], call[1], given | {name: like(given[name], mixed)})


def _edges(recipe: Recipe, shape: Shape, constants: Constants) -> Iterator[Recipe]:
    inner = bare(recipe)
    form = shape.form_of(inner)
    if form is None:
        return
    yield from (None for each in shape.forms if each.tag == "none" and inner is not None)
    if form.fields is not None:
        yield from (like(recipe, each) for each in edge_calls(inner, form, constants))
    elif form.item is None:
        yield from _plain(inner, form, shape, constants)
    else:
        items = inner[2][:12]
        variants: list[list[Recipe]] = [[], items[:1], items[:1] * 2, items * 2, items[::-1]]
        for last in _edges(items[-1], form.item, constants) if items else ():
            variants.append([*items[:-1], last] if len(variants) % 3 else [last, last, *items[:-1]])
        yield from (like(recipe, recipes.with_items(inner, each)) for each in variants)


def _plain(value: Recipe, form: Form, shape: Shape, constants: Constants) -> Iterator[Recipe]:
    if form.tag == "int":
        near = [each + step for each in constants.ints[-8:] for step in (-1, 0, 1)]
        yield from (each for each in (*_INTS, *near) if not shape.bits or abs(each) < 2**shape.bits)
    elif form.tag == "float":
        yield from (*_FLOATS, *constants.floats[-5:])
        yield from (math.nan, math.inf) if shape.special_floats else ()
    elif form.tag == "str":
        yield from (*_TEXTS, *constants.strings[-8:])
        if value:
            yield from (value + "\n", f" {value} ", value.swapcase(), f"{value}Σ.{value}é")
    elif form.tag in ("bool", "choice"):
        yield from form.values[:8] if form.tag == "choice" else (False, True)
