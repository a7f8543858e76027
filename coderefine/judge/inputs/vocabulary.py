"""The values that tests give each parameter, and which parameters take the same kind of thing."""

import ast
from collections.abc import Iterator, Sequence
from functools import lru_cache
from random import Random

from coderefine.judge.inputs.trials import Trial
from coderefine.wire.values import Node, Value

MAX_WORDS = 8  # of one slot
_OWN, _RELATED = 0.5, 0.85  # below these a roll picks such a value, and above them a new one
_VARIED = (str, int, float, bool)
_MANY = ("list", "set", "frozenset")


@lru_cache(2000)
def slots_in(text: str) -> Sequence[tuple[str, str]]:
    """Each name in a step, and the parameter that it is given for."""
    slots: dict[str, str] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call):
            callee = ast.unparse(node.func).rpartition(".")[-1]
            given = [*enumerate(node.args), *((x.arg, x.value) for x in node.keywords)]
            slots |= {x.id: f"{callee}.{at}" for at, x in given if isinstance(x, ast.Name)}
        elif isinstance(node, ast.Name):
            slots.setdefault(node.id, "")
    return tuple(slots.items())


class Vocabulary:
    def __init__(self, scripts: Sequence[Trial], random: Random) -> None:
        self._random = random
        self._words: dict[tuple[str, type], list[Value]] = {}
        for script in scripts:
            data = script.data.fields
            for name, slot in (x for step in script.steps for x in slots_in(step.text)):
                for place, value in _scalars(data.get(name), slot):
                    words = self._words.setdefault((place, type(value)), [])
                    words += [value] * (value not in words and len(words) < MAX_WORDS)
        self._related: dict[tuple[str, type], list[Value]] = {}
        for key, words in self._words.items():
            sharing = (x for y, x in self._words.items() if y[1] is key[1] and {*x} & {*words})
            self._related[key] = list(dict.fromkeys(x for each in sharing for x in each))

    def redrawn(self, value: Value, slot: str, chance: float) -> Value:
        """With the same structure. `chance` is that of each part to be drawn again."""
        if type(value) is not Node:
            is_drawn = (slot, type(value)) in self._words and self._random.random() < chance
            return self._word((slot, type(value))) if is_drawn else value
        parts = list(_parts(value, slot))
        if not parts:
            return value
        if value.tag in _MANY and self._random.random() < chance:
            parts = self._random.choices(parts, k=self._random.choice((0, 1, 1, 2, 2, 3)))
        return value.with_children([self.redrawn(each, place, chance) for place, each in parts])

    def _word(self, key: tuple[str, type]) -> Value:
        roll, related = self._random.random(), self._related.get(key, self._words[key])
        first, *_ = related
        if type(first) is bool:
            return roll < 0.5
        if roll < _RELATED:
            return self._random.choice(self._words[key] if roll < _OWN else related)
        return first + ("2" if type(first) is str else 1)  # alike for all that are related


def _parts(value: Node, slot: str) -> Iterator[tuple[str, Value]]:
    """Its children, each with a slot of its own; a key has none, and so stays as it is."""
    if value.label:
        return
    if value.tag in (*_MANY, "dict"):
        yield from ((f"{slot}[]", each) for each in value.children)
    elif value.tag == "tuple":
        yield from ((f"{slot}[{at}]", each) for at, each in enumerate(value.children))
    elif value.tag == "pair":
        key, item = value.children
        yield from (("key", key), (f"{slot}[{key!r}]", item))


def _scalars(value: Value, slot: str) -> Iterator[tuple[str, Value]]:
    if type(value) is Node:
        yield from (x for place, each in _parts(value, slot) for x in _scalars(each, place))
    elif type(value) in _VARIED and slot != "key":
        yield slot, value
