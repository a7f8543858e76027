"""Steps with which a caller changes, in place, something that it holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.shapes import NUMBER_RANGE, Learner, Shape
from coderefine.judge.inputs.views import Part, children_of
from coderefine.wire.values import Node, Value, dumps, tag_of

NEW = "<new>"  # in an edit's text, the variable that holds its value
EDITABLE = ("list", "dict", "set", "deque", "object", "array", "frame")
MAX_ADDED, MAX_ATTRIBUTES, LONGEST_ADDED = 6, 4, 80


class Edit(NamedTuple):
    text: str
    value: Value = None
    shape: Shape | None = None


def bound_for(value: Value) -> float:
    numbers = (abs(each) for each in recipes.scalars_in(value, 2000) if type(each) is not str)
    return (
        NUMBER_RANGE * max((each for each in numbers if each < float("inf")), default=0)
        or NUMBER_RANGE
    )


def _like(value: Value, mutator: Mutator, text: str) -> Edit:
    shape = Learner(mutator.constants, bound_for(value)).shape([value])
    others = (mutator.mutate(value, shape, 1) for _ in range(5))
    return Edit(text, next((x for x in others if dumps(x) != dumps(value)), value), shape)


def edit_of(part: Part, mutator: Mutator) -> Edit | None:
    """One that leaves it the same kind of data."""
    place, node = part
    pick = mutator.random.choice
    plain = [
        (x, each) for x, each in children_of(part) if recipes.is_plain(each) and each is not None
    ]
    if plain and (node.tag == "object" or mutator.random.random() < 0.5):
        inner, value = pick(plain)
        return _like(value, mutator, f"{inner} = {NEW}")
    if node.tag in ("array", "frame") and node.children:
        return Edit(
            f"{place}[:] = {place}[::-1].copy()"
            if node.tag == "array"
            else f"{place}.drop({place}.index[-1:], inplace=True)"
        )
    if node.tag == "list" and node.children and recipes.is_plain(node) and pick((True, False)):
        return _like(node, mutator, f"{place}[:] = {NEW}")
    ways = _REMOVALS.get(node.tag, ()) if node.children else ()
    return Edit(pick(ways).format(place)) if ways else None


def planned(part: Part, others: Sequence[Part], data: Node, mutator: Mutator) -> Iterator[Edit]:
    """Those that chance would seldom make matter. `others` and `data` are the rest of the input."""
    place, node = part
    if node.tag == "object":
        yield from islice(_of_attributes(part, others, mutator), MAX_ATTRIBUTES)
    elif node.tag == "bytearray":
        yield Edit(f"{place}[:1] = [sum({place}[:1]) ^ 1]")
    elif node.tag in _GROWING and node.children:
        yield from _with_more(part, _scalars_and_words(data))


def upsetting(part: Part, data: Node) -> Iterator[Edit]:
    """A collection loses all that it holds, or gains what the rest of the input may look for."""
    if part.node.tag in _GROWING and part.node.children:
        yield Edit(f"{part.place}.clear()")
        yield from islice(_with_more(part, _scalars_and_words(data)), 1)


def filling(name: str, value: Value) -> Edit | None:
    """Gives a collection that starts empty what it would have held."""
    if tag_of(value) not in _GROWING or not value.children or not recipes.is_plain(value):
        return None
    return Edit(f"{name}.{'update' if value.tag in ('set', 'dict') else 'extend'}({NEW})", value)


def _scalars_and_words(data: Node) -> list[Value]:
    scalars = [each for each in recipes.scalars_in(data) if type(each) is not float]
    texts = " ".join(each[:LONGEST_ADDED] for each in scalars if type(each) is str)
    found = dict.fromkeys([*scalars[::-1], *re.findall(r"\w+", texts)])
    return [each for each in found if len(str(each)) < LONGEST_ADDED]


def _with_more(part: Part, wanted: Sequence[Value]) -> Iterator[Edit]:
    """It gains what it may be asked for. A dict also has an entry moved, or renamed."""
    place, node = part
    held = [x.children[0] if tag_of(x) == "pair" else x for x in node.children]
    for kind in (x for x in (str, int) if all(type(each) is x for each in held)):
        new = [each for each in wanted if type(each) is kind and each not in held][:MAX_ADDED]
        if new:
            yield Edit(_GROWING[node.tag].format(place, new))
        for key in [*held[:1], *new[:1]] if node.tag == "dict" else ():
            yield Edit(f"{place}[{key!r}] = {place}.pop(next(iter({place})))")


def _of_attributes(part: Part, others: Sequence[Part], mutator: Mutator) -> Iterator[Edit]:
    """One that is None is set as another object has it; a collaborator gives way to another."""
    alike = [x.node.fields for x in others if x.node.detail == part.node.detail]
    for place, value in children_of(part):
        _, _, name = place.rpartition(".")
        known = (each.get(name) for each in alike)
        for other in islice((x for x in known if x is not None), 1 if value is None else 0):
            if recipes.is_plain(other):
                yield Edit(f"{place} = {NEW}", other, Learner(mutator.constants).shape([other]))
        if tag_of(value) == "object" and (edit := edit_of(Part(place, value), mutator)):
            copying = f"import copy as _copy; {place} = _copy.copy({place})"
            yield edit._replace(text=f"{copying}; {edit.text}")


_REMOVALS = {
    "list": ("del {}[-1]", "del {}[0]", "{}.reverse()", "{0}.append({0}[0])", "{}.clear()"),
    "deque": ("{}.rotate()", "{}.clear()"),
    "dict": ("del {0}[next(iter({0}))]", "del {0}[list({0})[-1]]"),
    "set": ("{0}.remove(min({0}, key=repr))", "{}.clear()"),
}
_GROWING = {
    "list": "{}.extend({})",
    "deque": "{}.extend({})",
    "set": "{}.update({})",
    "dict": "{0}.update(dict.fromkeys({1}, next(iter({0}.values()))))",
}
_ADDITIONS = {"list": "{}.append(None)", "dict": "{}[None] = None", "set": "{}.add(None)"}


def spoiling(parts: list[Part]) -> Edit | None:
    """Changes every container of a result, the innermost first."""
    containers = [each for each in reversed(parts) if tag_of(each.node) in _ADDITIONS][-8:]

    def change(place: str, node: Node) -> str:
        return f"{place}.clear()" if node.children else _ADDITIONS[node.tag].format(place)

    return Edit("; ".join(change(*each) for each in containers)) if containers else None
