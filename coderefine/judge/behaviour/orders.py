"""Where the original's order changes with the hash seed, what a patch must still keep."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from coderefine.wire.values import REF, Node, Value, dumps, nodes_in, tag_of

# With this many seeds, a pair that is free to swap stays put by chance once in 2**31.
SEEDS = 32
MAX_PAIRWISE, MAX_SHARED_DEPTH, MAX_ZIPPED = 60, 3, 6
FEWEST_FREE = 6  # items
_ORDERED = ("list", "tuple", "dict", "deque", "iterator", "keys", "values", "items", "mock")

Item = tuple[str, int]  # its content, and which of the equal ones it is


class Place(NamedTuple):
    owner: str  # a class
    attribute: str


def is_explained(patched: Value, originals: Sequence[Value]) -> bool | None:
    """Whether the patch keeps all that holds under every seed. None if the original varies in
    more than order, and so gives nothing to hold it to."""
    return _fits(_unshared(patched), [_unshared(each) for each in originals])


def free_places(originals: Sequence[Value]) -> Iterator[Place]:
    """Attributes whose items come in any order at all, as those of a native hash table do."""
    seen: dict[tuple[Place, frozenset[str]], list[list[str]]] = {}
    for node in (x for view in originals for x in nodes_in(view) if x.tag == "object"):
        for name, value in node.fields.items():
            names = item_names(value)
            if FEWEST_FREE <= len(names) <= MAX_PAIRWISE:
                seen.setdefault((Place(node.detail, name), frozenset(names)), []).append(names)
    for (place, _), (first, *others) in seen.items():
        ranks = [{item: at for at, item in enumerate(each)} for each in others]
        fixed = sum(all(x[one] < x[other] for x in ranks) for one, other in combinations(first, 2))
        if 4 * fixed < len(first):  # a single item with a place of its own would fix more pairs
            yield place


def item_names(view: Value) -> list[str]:
    """What tells a collection's items apart; nothing if it is none, or two are alike."""
    items = view.children if tag_of(view) in _ORDERED else ()
    names = [dumps(x.children[:1] if tag_of(x) == "pair" else x) for x in items]
    return names if len(set(names)) == len(names) else []


def _unshared(view: Value) -> Value:
    """Labels are numbered in order of meeting, so replace them by a mere mark."""
    shared = {each.label: each for each in nodes_in(view) if each.label}

    def copy(value: Value, above: frozenset[int]) -> Value:
        if type(value) is not Node:
            return value
        label = value.detail if value.tag == REF else value.label
        if label and (label in above or len(above) > MAX_SHARED_DEPTH or label not in shared):
            return Node("shared")
        node = shared.get(label, value)
        children = [copy(each, above | {label} - {0}) for each in node.children]
        return Node(node.tag, node.detail, children, node.names, -bool(label))

    return copy(view, frozenset())


def _outline(node: Node) -> str:
    return dumps([node.tag, node.detail, node.names, node.label, len(node.children)])


def _orderless(view: Value) -> str:
    if type(view) is not Node:
        return dumps(view)
    parts = list(map(_orderless, view.children))
    return f"{_outline(view)}({','.join(sorted(parts) if view.tag in _ORDERED else parts)})"


def _fits(patched: Value, originals: list[Value]) -> bool | None:
    keys = set(map(dumps, originals))
    if dumps(patched) in keys or len(keys) == 1:
        return dumps(patched) in keys
    if any(type(each) is not Node for each in originals):
        return None
    outline, *others = set(map(_outline, originals))
    if others or type(patched) is not Node or _outline(patched) != outline:
        return None if others else False
    parts = [*_fits_of_parts(patched, originals), _keeps_in_step(patched, originals)]
    return False if False in parts else None if None in parts else True


def _fits_of_parts(patched: Node, originals: list[Node]) -> list[bool | None]:
    mine, theirs = _numbered(patched), list(map(_numbered, originals))
    contents = {frozenset(each) for each in theirs}
    if patched.tag not in _ORDERED or len(contents) > 1:
        numbered = enumerate(patched.children)
        return [_fits(item, [each.children[at] for each in originals]) for at, item in numbered]
    if frozenset(mine) not in contents or not _keeps_order(list(mine), list(map(list, theirs))):
        return [False]
    return [_fits(item, [each[name] for each in theirs]) for name, item in mine.items()]


def _keeps_in_step(patched: Node, originals: list[Node]) -> bool:
    """Two sequences whose items pair up alike under every seed are meant to be zipped."""

    def paired(node: Node, places: tuple[int, int]) -> frozenset[tuple[str, ...]]:
        parts = (node.children[at] for at in places)
        values = (x.children[-1] if tag_of(x) == "pair" else x for x in parts)
        return frozenset(zip(*map(item_names, values), strict=False))

    for places in combinations(range(min(len(patched.children), MAX_ZIPPED)), 2):
        pairs, *others = {paired(each, places) for each in originals}
        if pairs and not others and paired(patched, places) != pairs:
            return False
    return True


def _numbered(node: Node) -> dict[Item, Value]:
    counts: Counter[str] = Counter()
    found = {}
    for item in node.children:
        name = _orderless(item)
        counts[name] += 1
        found[name, counts[name]] = item
    return found


def _keeps_order(mine: list[Item], theirs: list[list[Item]]) -> bool:
    places = [{item: at for at, item in enumerate(each)} for each in theirs]
    if len(mine) <= MAX_PAIRWISE:
        pairs = list(combinations(mine, 2))
    else:
        pairs = [x for gap in (1, 7, len(mine) // 2) for x in zip(mine, mine[gap:], strict=False)]
    return not any(all(each[early] > each[late] for each in places) for early, late in pairs)
