"""The values that tests give each parameter, and which parameters take the same kind of thing."""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from coderefine.judge.inputs.trials import Trial
from coderefine.wire.values import Node, Value

MAX_WORDS = 8  # of one slot
_VARIED = (str, int, float, bool)
_MANY = ("list", "set", "frozenset")
_KEY = "key"  # a dict's keys stay as they are


class _Slot(NamedTuple):
    place: str  # a parameter, or a part of one
    kind: type


@lru_cache(2000)
def places_in(text: str) -> Sequence[tuple[str, str]]:
    """Each name in a step, and the parameter that it is given for."""
    places: dict[str, str] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call):
            callee = ast.unparse(node.func).rpartition(".")[-1]
            given = [*enumerate(node.args), *((x.arg, x.value) for x in node.keywords)]
            places |= {x.id: f"{callee}.{at}" for at, x in given if isinstance(x, ast.Name)}
        elif isinstance(node, ast.Name):
            places.setdefault(node.id, "")
    return tuple(places.items())


class Vocabulary:
    def __init__(self, scripts: Sequence[Trial], random: Random) -> None:
        self._random = random
        self._words: dict[_Slot, list[Value]] = {}
        for script in scripts:
            data = script.data.fields
            for name, place in (x for step in script.steps for x in places_in(step.text)):
                for slot, value in _scalars(data.get(name), place):
                    words = self._words.setdefault(slot, [])
                    words += [value] * (value not in words and len(words) < MAX_WORDS)
        # Slots that share a text take the same kind of thing, such as a product's name.
        self._kin = {slot: tuple(words) for slot, words in self._words.items() if slot.kind is str}
        for own in list(self._kin.values()):
            sharing = [slot for slot, each in self._kin.items() if not {*each}.isdisjoint(own)]
            merged = tuple(dict.fromkeys(x for slot in sharing for x in self._kin[slot]))
            self._kin |= dict.fromkeys(sharing, merged)
        self._chosen: dict[object, list[Value]] = {}
        self._chance, self._few = 0.0, 0

    def begin(self) -> None:
        """Each history has its own few values, so that the same ones keep meeting."""
        self._chosen = {}
        self._chance = self._random.choice((0.4, 0.8, 1.0))  # of each part to be drawn again
        self._few = self._random.choice((1, 2, 3, 5))

    def redrawn(self, value: Value, place: str) -> Value:
        """With the same structure."""
        is_drawn = self._random.random() < self._chance
        if type(value) is not Node:
            slot = _Slot(place, type(value))
            return self._word(slot) if is_drawn and slot in self._words else value
        parts = list(_parts(value, place))
        if not parts:
            return value
        if is_drawn and value.tag in _MANY:
            parts = self._random.choices(parts, k=self._random.choice((0, 1, 1, 2, 2, 3)))
        return value.with_children([self.redrawn(each, inner) for inner, each in parts])

    def _word(self, slot: _Slot) -> Value:
        key = self._kin.get(slot, slot)
        if key not in self._chosen:
            pool = self._pool(slot)
            first, *_ = chosen = self._random.sample(pool, min(len(pool), self._few))
            is_new = slot.kind is str and self._random.random() < 0.6
            self._chosen[key] = [*chosen, self._random.choice(_twins(first))] if is_new else chosen
        return self._random.choice(self._chosen[key])

    def _pool(self, slot: _Slot) -> list[Value]:
        first, *_ = words = self._kin.get(slot) or self._words[slot]
        if slot.kind is bool:
            return [False, True]
        if slot.kind is str:
            return list(words)
        others = [x for key, each in self._words.items() if key.kind is slot.kind for x in each]
        near = [each for each in others if abs(each) <= 10 * max(map(abs, words))] or words
        return [*words, first + 1, *self._random.choices(near, k=2)]


def _twins(text: str) -> list[str]:
    """Another text; one in another case; and one with the same words, but not as many."""
    *_, last = text.split(" ")
    return [text + "2", text + "2", text.swapcase(), *[f"{text} {last}"] * (1 + (last != text))]


def _parts(value: Node, place: str) -> Iterator[tuple[str, Value]]:
    if value.label:
        return
    if value.tag in (*_MANY, "dict"):
        yield from ((f"{place}[]", each) for each in value.children)
    elif value.tag == "tuple":
        yield from ((f"{place}[{at}]", each) for at, each in enumerate(value.children))
    elif value.tag == "pair":
        key, item = value.children
        yield from ((_KEY, key), (f"{place}[{key!r}]", item))


def _scalars(value: Value, place: str) -> Iterator[tuple[_Slot, Value]]:
    if type(value) is Node:
        yield from (x for inner, each in _parts(value, place) for x in _scalars(each, inner))
    elif type(value) in _VARIED and place != _KEY:
        yield _Slot(place, type(value)), value
