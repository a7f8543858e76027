"""Where the original's order changes with the hash seed, what a candidate must still keep."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from coderefine.judge.compare import labels
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe, tag_of

# With this many seeds, a pair that is free to swap stays put by chance once in 2**31.
SEEDS = 32
MAX_PAIRWISE = 60
_ORDERED = ("list", "tuple", "dict", "deque", "field", "seen")


def is_explained(candidate: Recipe, originals: Sequence[Recipe]) -> bool | None:
    """Whether the candidate keeps all that holds under every seed. None if the original varies
    in more than order, and so gives nothing to hold it to."""
    return _fits(_unshared(candidate), [_unshared(each) for each in originals])


def _unshared(tree: Recipe) -> Recipe:
    """Labels are numbered in order of meeting, so replace them by a mere mark."""
    shared = labels(tree)

    def copy(recipe: Recipe, above: frozenset[int]) -> Recipe:
        if type(recipe) is not list:
            return recipe
        if recipe[0] not in ("label", "ref"):
            return [recipe[0], recipe[1], [copy(child, above) for child in recipe[2]]]
        deep = recipe[1] in above or len(above) > 3 or recipe[1] not in shared
        return ["shared", None, [] if deep else [copy(shared[recipe[1]], above | {recipe[1]})]]

    return copy(tree, frozenset())


def _orderless(recipe: Recipe) -> str:
    if type(recipe) is not list:
        return recipes.key(recipe)
    parts = [_orderless(child) for child in recipe[2]]
    inside = ",".join(sorted(parts) if recipe[0] in _ORDERED else parts)
    return f"{recipe[0]}{recipes.key(recipe[1])}({inside})"


def _fits(candidate: Recipe, originals: list[Recipe]) -> bool | None:
    keys = {recipes.key(each) for each in originals}
    if recipes.key(candidate) in keys or len(keys) == 1:
        return recipes.key(candidate) in keys
    if any(type(each) is not list for each in originals):
        return None
    outlines = {(each[0], recipes.key(each[1]), len(each[2])) for each in originals}
    if len(outlines) > 1:
        return None
    if type(candidate) is not list:
        return False
    if (candidate[0], recipes.key(candidate[1]), len(candidate[2])) not in outlines:
        return False
    mine, theirs = _numbered(candidate), [_numbered(each) for each in originals]
    if tag_of(candidate) in _ORDERED and all(set(each) == set(theirs[0]) for each in theirs):
        if set(mine) != set(theirs[0]) or not _keeps_order(list(mine), [list(t) for t in theirs]):
            return False
        parts = [_fits(item, [each[name] for each in theirs]) for name, item in mine.items()]
    else:
        parts = [_fits(item, [o[2][at] for o in originals]) for at, item in enumerate(candidate[2])]
    return False if False in parts else None if None in parts else True


def _numbered(node: Recipe) -> dict[tuple[str, int], Recipe]:
    """Its items by content, with equal ones numbered in turn."""
    counts: Counter[str] = Counter()
    found = {}
    for item in node[2]:
        name = _orderless(item)
        counts[name] += 1
        found[name, counts[name]] = item
    return found


def _keeps_order(mine: list[tuple[str, int]], theirs: list[list[tuple[str, int]]]) -> bool:
    places = [{item: at for at, item in enumerate(each)} for each in theirs]
    if len(mine) <= MAX_PAIRWISE:
        pairs = list(combinations(mine, 2))
    else:
        pairs = [
            pair for gap in (1, 7, len(mine) // 2) for pair in zip(mine, mine[gap:], strict=False)
        ]
    return not any(all(each[early] > each[late] for each in places) for early, late in pairs)
