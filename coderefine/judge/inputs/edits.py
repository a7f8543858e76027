"""Steps with which a caller changes, in place, something that it holds."""

from typing import NamedTuple

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.shapes import NUMBER_RANGE, Learner, Shape
from coderefine.judge.inputs.views import Part, children_of
from coderefine.wire.values import Node, Value, dumps, tag_of

NEW = "<new>"  # in an edit's text, the variable that holds its value
EDITABLE = ("list", "dict", "set", "deque", "object", "array", "frame")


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
            else f"{place}.drop({place}.index[:1], inplace=True)"
        )
    if node.tag == "list" and node.children and recipes.is_plain(node) and pick((True, False)):
        return _like(node, mutator, f"{place}[:] = {NEW}")
    ways = _REMOVALS.get(node.tag, ()) if node.children else ()
    return Edit(pick(ways).format(place)) if ways else None


_REMOVALS = {
    "list": ("del {}[-1]", "del {}[0]", "{}.reverse()", "{0}.append({0}[0])", "{}.clear()"),
    "deque": ("{}.rotate()", "{}.clear()"),
    "dict": ("del {0}[next(iter({0}))]", "del {0}[list({0})[-1]]"),
    "set": ("{0}.remove(min({0}, key=repr))", "{}.clear()"),
}
_ADDITIONS = {"list": "{}.append(None)", "dict": "{}[None] = None", "set": "{}.add(None)"}


def spoiling(parts: list[Part]) -> Edit | None:
    """Changes every container of a result, the innermost first."""
    containers = [each for each in reversed(parts) if tag_of(each.node) in _ADDITIONS][-8:]

    def change(place: str, node: Node) -> str:
        return f"{place}.clear()" if node.children else _ADDITIONS[node.tag].format(place)

    return Edit("; ".join(change(*each) for each in containers)) if containers else None
