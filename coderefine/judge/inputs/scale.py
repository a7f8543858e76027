"""Grows a call: its collections together, by cycling each one whole."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from random import Random
from typing import NamedTuple

from coderefine.guest.values import kind_for
from coderefine.judge.inputs.recipes import BINARY, TEXTS, fields_of, text_of, with_fields
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.wire.values import Node, Value, dumps, walk

MAX_NODES = 350_000
# Repeated: every cycle is the same. Fresh: every cycle has new values. Mixed: each comes twice,
# in no order. Rising and falling: fresh, then sorted.
MODES = ("fresh", "repeated", "mixed", "rising", "falling")
_UNITS = {"int": "", "str": "characters", **dict.fromkeys(BINARY, "bytes")}
_SORTABLE = ({int}, {float}, {str})
_LAST_NUMBER = re.compile(r"[0-9]{1,18}(?=\D*$)")
_UNIQUE = ("dict", "set", "frozenset")

Change = Callable[[Value, Form], Value]
Fresh = Callable[[int], Value]  # an item as it is in that turn


def _outermost(recipe: Value, form: Form) -> Iterator[tuple[Value, Form]]:
    """The collections and scalars that are not themselves inside a collection."""
    if form.fields is None:
        yield recipe, form
        return
    for name, value in fields_of(recipe).items():
        inner = form.fields[name].form_of(value) if name in form.fields else None
        if inner:
            yield from _outermost(value, inner)


def _changed(recipe: Value, form: Form, change: Change) -> Value:
    if form.fields is None:
        return change(recipe, form)
    fields = fields_of(recipe)
    for name, value in fields.items():
        inner = form.fields[name].form_of(value) if name in form.fields else None
        if inner:
            fields[name] = _changed(value, inner, change)
    return with_fields(recipe, fields)


def _length(recipe: Value, form: Form) -> int:
    if form.item is not None:
        return 0 if form.tag == "callback" else len(recipe.children)
    if form.tag in TEXTS:
        return len(text_of(recipe))
    return max(recipe, 0) if form.tag == "int" else 0


class _Part(NamedTuple):
    recipe: Value
    form: Form
    length: int


def _growing(data: Node, form: Form) -> list[_Part]:
    parts = [_Part(x, inner, _length(x, inner)) for x, inner in _outermost(data, form)]
    parts = [part for part in parts if part.length]
    collections = [part for part in parts if part.form.item is not None]
    texts = [part for part in parts if part.form.tag in TEXTS]
    if collections:  # then a short string is a name or an option, not data
        return collections + [x for x in texts if x.length > 20 and " " in text_of(x.recipe)]
    longest = max((part.length for part in texts), default=0)
    return [part for part in texts if part.length * 2 > longest] or parts


class Scaler:
    def __init__(self, call: Value, form: Form, keep: set[str]) -> None:
        """`keep` holds strings with a meaning in the code, such as a status, which never change."""
        self._call, self._form, self._keep = call, form, keep
        growing = _growing(call, form)
        self._growing = {(dumps(part.recipe), id(part.form)) for part in growing}
        self.size = max((part.length for part in growing), default=0)
        tag = next((part.form.tag for part in growing), "")
        self.unit = _UNITS.get(tag, "items")
        numbers = [each for each in walk(call) if type(each) in (int, float)]
        self._span = 1 + int(min(max((abs(n) for n in numbers if n == n), default=0), 10**6))
        self._nodes = sum(1 for part in growing if part.form.item for _ in walk(part.recipe))

    def length(self, size: int) -> int:
        """How long it really is when scaled to `size`, since sequences are cycled whole."""
        return -(-size // self.size) * self.size if self.unit else size

    def scaled(self, size: int, mode: str, *, exact: bool = False) -> Value | None:
        """About `size` long; None if it does not grow to that."""
        if not self.size or size <= self.size:
            return None
        cycles = -(-size // self.size)
        if cycles * self._nodes > MAX_NODES or (self.unit and size > MAX_NODES):
            return None

        def grow(recipe: Value, form: Form) -> Value:
            if (dumps(recipe), id(form)) not in self._growing:
                return recipe
            if form.tag == "int":
                return recipe * size // self.size
            cut = size if exact else None
            if form.item is None:
                text = self._text(text_of(recipe), cycles, mode)[:cut]
                return text if form.tag == "str" else Node(form.tag, text)
            way = "fresh" if form.tag in _UNIQUE else mode
            fresh = [self._fresh(item, form.item) for item in recipe.children]
            items: list[Value] = []
            for turn in _turns(cycles, way):
                items += [each(turn) for each in fresh] if turn else recipe.children
            if mode in ("rising", "falling") and {type(each) for each in items} in _SORTABLE:
                items.sort(reverse=mode == "falling")
            return recipe.with_children(items[:cut])

        return _changed(self._call, self._form, grow)

    def _text(self, text: str, cycles: int, mode: str) -> str:
        marks = Counter(re.findall(r"(?<=\w)[\s,;&|/.](?=\w)", text))
        joint = max(marks, key=marks.__getitem__) if marks and text[-1:].isalnum() else ""
        joint = "\n" if "\n" in text[:-1] and not text.endswith("\n") else joint
        rewording = cache(self._rewording)

        def cycle(turn: int) -> str:
            if not turn or not joint:
                return text
            return re.sub(r"[^\W\d]{2,}", lambda word: rewording(word.group())(turn), text)

        return joint.join(map(cycle, _turns(cycles, mode)))

    def _rewording(self, text: str) -> Callable[[int], str]:
        if text in self._keep or not any(map(str.isalnum, text)):
            return lambda turn: text
        if number := _LAST_NUMBER.search(text):
            head, digits, tail = text[: number.start()], number.group(), text[number.end() :]
            step = 10 ** min(len(digits), 3)
            return lambda turn: head + str(int(digits) + turn * step).zfill(len(digits)) + tail
        case = str.upper if text.isupper() else str
        return lambda turn: text + case(_letters(turn))

    def _fresh(self, recipe: Value, shape: Shape) -> Fresh:
        """The same value always changes in the same way, so ids still join across collections."""
        form = shape.form_of(recipe)
        return self._shifting(recipe, form, shape) if form else lambda turn: recipe

    def _shifting(self, recipe: Value, form: Form, shape: Shape) -> Fresh:
        """Its shape is read once, for all of perhaps thousands of turns."""
        if form.fields is not None:
            fields, shapes = fields_of(recipe), form.fields
            shifting = (x for x in fields if x in shapes and x not in kind_for(recipe).labels)
            forms = {x: shapes[x].form_of(fields[x]) for x in shifting}
            ways = {x: self._shifting(fields[x], each, shape) for x, each in forms.items() if each}
            return lambda turn: with_fields(recipe, fields | {x: y(turn) for x, y in ways.items()})
        if form.item is not None:
            items = [self._fresh(each, form.item) for each in recipe.children]
            return lambda turn: recipe.with_children([each(turn) for each in items])
        if form.tag in ("int", "float"):
            step = self._span * (-1 if recipe < 0 else 1)
            is_bounded = form.tag == "int" and math.isfinite(shape.high)

            def shifted(turn: int) -> Value:
                moved = recipe + turn * step
                is_past = is_bounded and not shape.allows(moved)
                return (recipe + turn) % (int(shape.high) or 1) if is_past else moved

            return shifted
        return self._rewording(recipe) if form.tag == "str" else lambda turn: recipe


@cache
def _letters(turn: int) -> str:
    turn, digit = divmod(turn, 26)
    return chr(ord("a") + digit) + (_letters(turn) if turn else "")


def _turns(cycles: int, mode: str) -> list[int]:
    """Which values each cycle has. Those of a later turn are larger."""
    if mode == "mixed":
        return [0, *(each // 2 for each in Random(0).sample(range(1, cycles), cycles - 1))]
    return [0] * cycles if mode == "repeated" else list(range(cycles))


def miniature(value: Value) -> Value:
    """With every large count made small. Equal numbers stay equal, and none passes another."""
    if type(value) is int and value > _SMALL_COUNT:
        return _SMALL_COUNT + value.bit_length() - _SMALL_COUNT.bit_length()
    if type(value) is Node and value.tag in ("data", "list", "tuple"):
        return value.with_children([miniature(each) for each in value.children])
    return value


_SMALL_COUNT = 8
