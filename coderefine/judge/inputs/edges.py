"""Every awkward value in every place of an input, one at a time, so that none is left to luck."""

import math
import re
from collections.abc import Collection, Iterator
from itertools import islice, product

from coderefine.guest.values.callbacks import FAILS
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.formats import respellings
from coderefine.judge.inputs.recipes import (
    BINARY,
    COLLECTIONS,
    as_text,
    fields_of,
    is_sealed,
    open_parts,
    with_fields,
    with_scalars,
)
from coderefine.judge.inputs.related import is_unshared
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.wire.values import Node, Value, tag_of

_INTS = (0, 1, -1, 2, -7, 257, 2**53 + 1, 2**64 - 1, -(2**64) - 1)
_YEARS, _CENTURIES = range(1950, 2100), (1900, 2000, 2100)  # which leap years treat specially
_SEQUENCES = ("list", "tuple")
_FLOATS = (0.0, -0.0, 0.1, -1.5, 1e16)
_TEXTS = ("", " ", "\n", "É", "ß", "İ", "²", "٣", "\u00a0", "0", "_", "A")
# Characters that some of Python's ways with text take for the ordinary ones, and others do not.
_LOOKALIKES = {
    r"\n": ("\r\n", "\r", "\x0c", "\u2028"),
    " ": ("  ", "\t", "\x0c", "\u00a0"),
    "[0-9]": ("²", "٣"),
    "[a-z]": ("ß", "İ"),
}
_SPECIAL, _MAX_TEXTS, _MAX_ESCAPES = ("[a]", "%"), 8, 16
_LONGEST = 5000  # characters


def edge_records(data: Node, form: Form, constants: Constants) -> Iterator[Node]:
    fields, shapes = fields_of(data), form.fields or {}
    for name, shape in shapes.items():
        if name in fields:
            values = _edges(fields[name], shape, constants)
        else:
            values = (x for each in shape.forms for x in _plain(None, each, shape, constants))
        for value in values:
            merged = {**fields, name: value}
            order = merged if name in fields else {**shapes, **merged}
            yield with_fields(data, {each: merged[each] for each in order if each in merged})


def emptied(data: Node, form: Form) -> Iterator[Node]:
    """Each collection in turn. Of all edges, this is the one that a patch most often forgets."""
    for name, value in data.fields.items():
        shape = (form.fields or {}).get(name)
        own = shape.form_of(value) if shape else None
        if own and own.item and own.fields is None and own.tag in COLLECTIONS and value.children:
            yield with_fields(data, data.fields | {name: value.with_children([])})


def reversals(value: Value) -> Iterator[Node]:
    """With each list in turn backwards, the outer ones first. Tests' rows tend to be in order."""
    if type(value) is not Node or is_sealed(value) or not is_unshared(value):
        return
    children = value.children
    if value.tag == "list" and len(children) > 1:
        yield value.with_children(children[::-1])
    for at, child in enumerate(children[: 1 if value.tag == "list" else None]):
        for each in reversals(child):
            yield value.with_children([*children[:at], each, *children[at + 1 :]])


def lookalikes(data: Node, form: Form, libraries: Collection[str] = ()) -> Iterator[Node]:
    """Each in place of an ordinary character: throughout the longest text, and once in all.
    Then other spellings of the formats that the texts seem to have."""
    texts = [each for each in open_parts(data) if type(each) is str and len(each) < _LONGEST]
    for pattern, others in _LOOKALIKES.items():
        holders = [each for each in texts if re.search(pattern, each)]
        for other in others if holders else ():
            longest = max(holders, key=len)
            throughout = {longest: re.sub(pattern, other, longest)}
            ways = [throughout, {each: _once(pattern, other, each) for each in holders}]
            yield from filter(Shape([form]).holds, (_with_texts(data, each) for each in ways))
    for text in islice(dict.fromkeys(texts), _MAX_TEXTS):
        respelled = (_with_texts(data, {text: each}) for each in respellings(text, libraries))
        yield from filter(Shape([form]).holds, respelled)
        # One that occurs twice then meets itself in another spelling.
        twins = respellings(text, libraries) if texts.count(text) > 1 else ()
        yield from filter(Shape([form]).holds, (_with_last(data, text, x) for x in twins))
    # Text must stay text, though it now goes into a pattern.
    for text, special in product(islice(dict.fromkeys(texts), _MAX_TEXTS), _SPECIAL):
        marked = {text: text[: len(text) // 2] + special + text[len(text) // 2 :]}
        yield from filter(Shape([form]).holds, [_with_texts(data, marked)])


def _once(pattern: str, other: str, text: str) -> str:
    places = list(re.finditer(pattern, text))
    middle = places[(len(places) - 1) // 2]
    return text[: middle.start()] + other + text[middle.end() :]


def _with_texts(value: Value, texts: dict[str, str]) -> Value:
    return with_scalars(value, lambda each: texts.get(each, each), in_texts=True)


def _with_last(value: Value, old: str, new: str) -> Value:
    if type(value) is not Node:
        return new
    children = list(value.children)
    *_, at = (x for x, each in enumerate(children) if old in open_parts(each))
    children[at] = _with_last(children[at], old, new)
    return value.with_children(children)


def _edges(recipe: Value, shape: Shape, constants: Constants) -> Iterator[Value]:
    for other in (each for each in shape.forms if not each.fits(recipe)):
        if other.tag in ("none", "callback", "choice"):
            yield from _plain(None, other, shape, constants)
        elif other.tag in _SEQUENCES and other.item and recipe is not None:  # one thing, or several
            given = recipe.children if tag_of(recipe) in _SEQUENCES else [recipe]
            if all(map(other.item.form_of, given)):
                yield Node(other.tag, None, given)
    form = shape.form_of(recipe)
    if form is None:
        return
    if form.fields is not None:
        yield from edge_records(recipe, form, constants)
    elif form.item is None or form.tag == "callback":
        yield from _plain(recipe, form, shape, constants)
    else:
        items = list(recipe.children[:12])
        variants: list[list[Value]] = [[], items[:1], items[:1] * 2, items * 2, items[::-1]]
        for last in (x for item in items[-1:] for x in _edges(item, form.item, constants)):
            variants.append([*items[:-1], last] if len(variants) % 3 else [last, last, *items[:-1]])
        yield from map(recipe.with_children, variants)


def _plain(value: Value, form: Form, shape: Shape, constants: Constants) -> Iterator[Value]:
    if form.tag in ("int", "float"):
        yield from filter(shape.allows, _numbers(form.tag, shape, constants))
        yield from _CENTURIES if type(value) is int and value in _YEARS else ()
    elif form.tag == "str":
        yield from (*_TEXTS, *constants.strings[-8:], *constants.texts[:8])
        yield from _escaped_twice(constants)
        yield from (
            (value + "\n", f" {value} ", value.swapcase(), f"{value}Σ.{value}é") if value else ()
        )
    elif form.tag in BINARY:
        texts = ("", "\x00", "\xff", *constants.strings[-8:], *_escaped_twice(constants))
        yield from (as_text(form.tag, each) for each in texts)
    elif form.tag == "callback":
        for error in ("", *constants.caught):
            yield Node("callback", f"{form.detail or ''} {FAILS} {error}".rstrip())
    else:
        yield from {"choice": form.values[:8], "bool": (False, True), "none": (None,)}.get(
            form.tag, ()
        )
    if form.tag in constants.converted and value is not None:
        yield from (Node("subclass", how, [value]) for how in ("enum", "class"))


def _escaped_twice(constants: Constants) -> Iterator[str]:
    """Such as `&amp;lt;`, in which replacing one escape makes another."""
    escapes = [x for x in constants.strings if len(x) > 1 and re.match(r"(?a)[^\w\s]\S+$", x)]
    pairs = ((x, y) for x, y in product(escapes, repeat=2) if x[:1] == y[:1])
    return (first + second[1:] for first, second in islice(pairs, _MAX_ESCAPES))


def _numbers(tag: str, shape: Shape, constants: Constants) -> Iterator[float]:
    if tag == "int":
        yield from _INTS
        yield from (each + step for each in constants.ints[-8:] for step in (-1, 0, 1))
        yield from (int(each) for each in (shape.low, shape.high) if math.isfinite(each))
        return
    yield from _FLOATS
    yield from (
        math.nextafter(x, way) for x in constants.floats[-5:] for way in (-math.inf, x, math.inf)
    )
    yield from (math.nan, math.inf) if shape.special_floats else ()
