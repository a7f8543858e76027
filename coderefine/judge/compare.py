"""The rules of "behaves the same", applied to what the two versions did on one input."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe, tag_of

_NUMBERS = ("int", "float", "bool")
MISSING: Recipe = ["missing", None, []]


@dataclass(frozen=True)
class Difference:
    step: int
    field: str  # result, raised, arg:NAME, global:NAME, stdout, callbacks…
    kind: str  # value, type, order, sharing or message
    path: str  # within the field: `[2]['cents']`
    original: Recipe  # the parts at that path
    candidate: Recipe
    waiver: str | None = None  # the `--allow` that excuses it


def differences(
    original: Sequence[Recipe], candidate: Sequence[Recipe], tolerance: float, scale: float = 0.0
) -> Iterator[Difference]:
    """Every difference in the steps. `scale` is the size of the inputs, for judging rounding."""
    for at, step in enumerate(original):
        if at >= len(candidate):
            return  # only after an earlier step differed, or the assumptions stopped holding
        if step[1].startswith("global") and _has_tripped(candidate[at]):
            return  # our edit took away something that it merely looks up sooner
        if recipes.key(step) != recipes.key(candidate[at]):
            yield from _Step(at, step, candidate[at], tolerance, scale).differences()


def _has_tripped(step: Recipe) -> bool:
    raised = fields(step).get("raised")
    return raised is not None and not raised[2][0][1][1]


def fields(step: Recipe) -> dict[str, Recipe]:
    return {each[1]: each for each in step[2]}


def labels(tree: Recipe) -> dict[int, Recipe]:
    return {each[1]: each[2][0] for each in recipes.walk(tree) if tag_of(each) == "label"}


class _Step:
    def __init__(self, at: int, one: Recipe, other: Recipe, tolerance: float, scale: float) -> None:
        self._at, self._tolerance, self._scale = at, tolerance, scale
        self._ones, self._others = fields(one), fields(other)
        self._labels = labels(one), labels(other)
        # Each mutable object must have exactly one counterpart, or the sharing differs.
        self._twins: tuple[dict[int, int], dict[int, int]] = ({}, {})
        self._field = ""

    def differences(self) -> Iterator[Difference]:
        if ("raised" in self._ones) != ("raised" in self._others):
            one, other = (
                each.get("raised") or each["result"] for each in (self._ones, self._others)
            )
            self._field = "outcome"
            yield self._differ("value", "", one, other)
            return
        # What the caller holds comes first, so that wrong sharing is blamed on the result.
        names = [*self._ones, *(name for name in self._others if name not in self._ones)]
        held = [name for name in names if name.startswith(("arg:", "global:", "earlier"))]
        found: dict[str, list[Difference]] = {}
        for self._field in (*held, *(name for name in names if name not in held)):
            one, other = self._ones.get(self._field), self._others.get(self._field)
            found[self._field] = list(self._of_field(one, other))
        yield from (each for name in names for each in found[name])

    def _differ(
        self, kind: str, path: str, one: Recipe, other: Recipe, waiver: str | None = None
    ) -> Difference:
        return Difference(self._at, self._field, kind, path, one, other, waiver)

    def _of_field(self, one: Recipe, other: Recipe) -> Iterator[Difference]:
        if self._field == "raised":
            yield from self._of_errors(one[2][0], other[2][0])
        elif self._field == "callbacks" and _is_subsequence(other, one):
            yield self._differ("value", "", one, other or MISSING, "fewer-callback-calls")
        elif one is None or other is None:
            yield self._differ("value", "", one or MISSING, other or MISSING)
        elif self._field == "result" or self._field.startswith("arg:"):
            yield from self._of_values(one[2][0], other[2][0], "")
        else:
            yield from self._of_values(one, other, "")

    def _of_errors(self, one: Recipe, other: Recipe) -> Iterator[Difference]:
        (kind, on_purpose), (message, cause, attributes) = one[1:]
        if kind != other[1][0]:
            yield self._differ("type", "", one, other)
        elif on_purpose:
            if [message, cause] != other[2][:2]:
                yield self._differ("message", "", one, other, "messages")
            yield from self._of_values(attributes, other[2][2], ".__dict__")

    def _of_values(self, one: Recipe, other: Recipe, path: str) -> Iterator[Difference]:
        one, other = self._resolved(one, 0), self._resolved(other, 1)
        if type(one) is not list or type(other) is not list or "scalar" in (one[0], other[0]):
            yield from self._of_scalars(one, other, path)
            return
        forth, back = self._twins
        if id(one) in forth or id(other) in back:
            if forth.get(id(one)) != id(other):
                yield self._differ("sharing", path, one, other)
            return
        forth[id(one)], back[id(other)] = id(other), id(one)
        if one[0] != other[0] or recipes.key(one[1]) != recipes.key(other[1]):
            kind = "type" if one[0] != other[0] or one[0] in ("dict", "object") else "value"
            yield self._differ(kind, path, one, other)
        elif len(one[2]) != len(other[2]):
            yield self._differ("value", path, one, other)
        elif _is_reordered(one, other):
            yield self._differ("order", path, one, other)
        else:
            for at, (mine, theirs) in enumerate(zip(one[2], other[2], strict=True)):
                if type(mine) is list or type(mine) is not type(theirs) or not _same(mine, theirs):
                    yield from self._of_values(mine, theirs, path + _step_into(one, at))

    def _resolved(self, recipe: Recipe, side: int) -> Recipe:
        if tag_of(recipe) in ("label", "ref"):
            return self._labels[side].get(recipe[1], MISSING)
        return recipe

    def _of_scalars(self, one: Recipe, other: Recipe, path: str) -> Iterator[Difference]:
        first, second = _number(one), _number(other)
        if first is None or second is None:
            if recipes.key(one) != recipes.key(other):
                kind = "value" if tag_of(one) == tag_of(other) else "type"
                worded = self._field in ("logs", "warnings") and path.endswith(
                    _wording(self._field)
                )
                yield self._differ(kind, path, one, other, "messages" if worded else None)
            return
        same_type = _number_type(one) == _number_type(other)
        if not same_type:
            yield self._differ("type", path, one, other, "numeric-types")
        if not (_same(first, second) if same_type else first == second):
            rounded = float in (type(first), type(second)) and self._is_close(first, second)
            yield self._differ("value", path, one, other, "rounding" if rounded else None)

    def _is_close(self, first: float, second: float) -> bool:
        """Rounding errors grow with the inputs, even where the answer itself is near zero."""
        try:
            slack = self._tolerance * self._scale
            return math.isclose(first, second, rel_tol=self._tolerance, abs_tol=slack)
        except OverflowError:
            return False


def _wording(field: str) -> str:
    return "][2]" if field == "logs" else "][1]"


def _same(one: Recipe, other: Recipe) -> bool:
    """Of two scalars of one type. Floats go by their text: -0.0 is not 0.0, and NaN is NaN."""
    return repr(one) == repr(other) if type(one) is float else bool(one == other)


def _number(recipe: Recipe) -> float | None:
    value = recipe[2][0] if tag_of(recipe) == "scalar" and recipe[2] else recipe
    return value if tag_of(value) in _NUMBERS else None


def _number_type(recipe: Recipe) -> str:
    return f"numpy {recipe[1]}" if tag_of(recipe) == "scalar" else tag_of(recipe)


def _is_reordered(one: Recipe, other: Recipe) -> bool:
    if one[0] not in ("list", "tuple", "dict", "deque", "field") or len(one[2]) < 2:
        return False
    mine, theirs = ([recipes.key(item) for item in each[2]] for each in (one, other))
    return mine != theirs and sorted(mine) == sorted(theirs)


def _is_subsequence(fewer: Recipe, more: Recipe) -> bool:
    kept = [recipes.key(event[2]) for event in fewer[2]] if fewer else []
    every = [recipes.key(event[2]) for event in more[2]] if more else []
    rest = iter(every)
    return len(kept) < len(every) and all(event in rest for event in kept)


def _step_into(node: Recipe, at: int) -> str:
    child = node[2][at]
    if node[0] == "dict":
        return f"[{child[2][0]!r}]" if type(child[2][0]) is not list else "[…]"
    if node[0] == "object":
        return f".{child[1]}" if child[0] == "attr" else ""
    return "" if node[0] in ("pair", "attr", "base", "text", "reduced") else f"[{at}]"
