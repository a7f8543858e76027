"""Inputs whose parts are related in ways that changing one part at a time would never find."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, islice, permutations, product
from random import Random

from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.recipes import (
    BINARY,
    RECORDS,
    SEQUENCES,
    TEXTS,
    as_text,
    fields_of,
    is_portable,
    is_sealed,
    open_parts,
    text_of,
    with_fields,
)
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.wire.observation import Approach, Comparison, Survey
from coderefine.wire.values import REF, Node, Value, dumps, nodes_in, tag_of

DEPTH = 1500  # past Python's recursion limit
_SHARED = -1  # a label that no other part has
_MAX_SEPARATORS, _MAX_CROWDED, _CROWD = 4, 2, 16
_MAX_COUNT, _MAX_PLACES, _MAX_PAIRS = 40, 3, 6
_LONG_START, _LONGEST_START = 40, 5000  # characters
_PLAIN_COLLECTIONS = ("list", "tuple", "dict")
_PLAIN = (*_PLAIN_COLLECTIONS, "pair", "call", "data", "new")


def related_records(data: Node, form: Form, constants: Constants) -> Iterator[Node]:
    yield from aliased(data, form)
    yield from _crossed(data, form)
    yield from filter(Shape([form]).holds, false_starts(data))
    for old in (each for each in open_parts(data) if tag_of(each) == "list" and each.children):
        for twins in colliding(next(iter(old.children)), constants):
            yield _replaced(data, old, old.with_children(twins))
    yield from _deepened(data, constants)
    yield from crowded(data, constants)


def _deepened(data: Node, constants: Constants) -> Iterator[Node]:
    """Code that asks whether a part is a dict or a list takes any depth of them. All that are
    nested go one level further down together, so that those which matched still do."""

    def deepened(value: Value, tag: str, *, is_within: bool) -> Value:
        if tag_of(value) not in _PLAIN:
            return value
        is_one = value.tag == tag
        within = is_one or (is_within and value.tag == "pair")
        made = value.with_children([deepened(x, tag, is_within=within) for x in value.children])
        return with_fields(Node(tag), {"a": made}) if is_one and is_within else made

    for tag in sorted(constants.tested.get("", set()) & {"dict", "list"}):
        yield from [deepened(data, tag, is_within=False)] * is_unshared(data)


def crowded(data: Node, constants: Constants) -> Iterator[Node]:
    """One line or word many times over, with and without a number: names that are made unique
    then run into names that were given."""
    random, named = Random(0), "".join(constants.strings)
    marks = [each for each in "_-." if each in named][:2] or [" "]
    for name, value in data.fields.items():
        lines = value.splitlines() if type(value) is str and "\n" in value else []
        words = value.children if tag_of(value) == "list" else ()
        items = dict.fromkeys(x for x in (*lines, *words) if type(x) is str and x.strip())
        for item, mark in product(islice(items, _MAX_CROWDED), marks):
            kin = [item, item, *(f"{item}{mark}{x}" for x in (1, *random.sample(range(2, 12), 2)))]
            crowd = random.choices(kin, k=_CROWD)
            new = "\n".join(["", *crowd, ""]) if lines else value.with_children(crowd)
            yield with_fields(data, data.fields | {name: new})


def _replaced(value: Value, old: Value, new: Value) -> Value:
    if type(value) is type(old) and value == old:
        return new
    if type(value) is not Node or is_sealed(value):
        return value
    return value.with_children([_replaced(each, old, new) for each in value.children])


def aliased(data: Node, form: Form) -> Iterator[Node]:
    """One argument equal to another, or the very same object."""
    fields, shapes = data.fields, form.fields or {}
    for first, second in combinations((name for name in fields if name in shapes), 2):
        value = fields[first]
        if shapes[second].holds(value) and is_unshared(value) and is_unshared(fields[second]):
            yield with_fields(data, fields | {second: value})
            if type(value) is Node:
                shared = {first: value.with_label(_SHARED), second: Node(REF, _SHARED)}
                yield with_fields(data, fields | shared)


def false_starts(data: Node) -> Iterator[Node]:
    """One text or list occurs in another inside a match that has begun and will fail, or inside
    its own last occurrence."""
    given = {name: items for name, value in data.fields.items() if (items := _plain_items(value))}
    for whole, part in islice(permutations(given, 2), _MAX_PAIRS):
        old, kinds = [data.fields[whole], data.fields[part]], list(dict.fromkeys(given[whole]))
        if len(kinds) < 2 or not _are_alike(*map(tag_of, old)):
            continue
        first, second, *_ = kinds
        length = max(len(given[part]), 3)
        failing = [[first] * count + [second] for count in (3, 2)]
        overlapping = [([first, second] * length)[:count] for count in (length + 2, length)]
        for runs in (failing, overlapping):
            new = map(_with_items, old, runs)
            yield with_fields(data, data.fields | dict(zip((whole, part), new, strict=True)))


def _are_alike(one: str, other: str) -> bool:
    return one == other or {one, other} == set(BINARY)


def _plain_items(value: Value) -> list[Value]:
    if tag_of(value) in TEXTS:
        return list(text_of(value))
    items = value.children if tag_of(value) in ("list", "tuple") else ()
    return [each for each in items if type(each) is not Node]


def _with_items(like: Value, items: list[Value]) -> Value:
    tag = tag_of(like)
    return as_text(tag, "".join(items)) if tag in TEXTS else like.with_children(items)


def is_unshared(value: Value) -> bool:
    return not any(each.label or each.tag == REF for each in nodes_in(value))


def _crossed(data: Node, form: Form) -> Iterator[Node]:
    """Two objects of one class, each with one field of the other, so that they agree in part."""
    given, shapes = data.fields, form.fields or {}
    objects = [x for x, each in given.items() if tag_of(each) in ("new", "object") and x in shapes]
    for name, other in permutations(objects, 2):
        mine, theirs = given[name], given[other]
        kind = shapes[name].form_of(mine) if mine.detail == theirs.detail else None
        for field, value in theirs.fields.items():
            if kind and field in (kind.fields or ()) and is_unshared(value):
                yield _with_field(data, field, {name: value})
                if type(value) is Node:  # or the very same object
                    first, second = sorted((name, other), key=objects.index)
                    shared = {first: value.with_label(_SHARED), second: Node(REF, _SHARED)}
                    yield _with_field(data, field, shared)


def _with_field(data: Node, field: str, values: dict[str, Value]) -> Node:
    given = data.fields
    changed = {x: with_fields(given[x], given[x].fields | {field: values[x]}) for x in values}
    return with_fields(data, given | changed)


def colliding(item: Value, constants: Constants) -> Iterator[list[Value]]:
    """Pairs of different items that would get one key, as they are or with their fields joined."""
    yield from islice(_equal_pairs(item), _MAX_PLACES)
    yield from _near_twins(item, constants)
    if type(item) is int:
        yield [-1, -2]
    if type(item) is not Node or item.tag not in ("tuple", "list", "dict", "new", "call"):
        return
    fields = fields_of(item)
    separators = [x for x in constants.strings if 0 < len(x) <= 2][-_MAX_SEPARATORS:]
    for first, second in combinations(list(fields)[:4], 2):
        kinds = {type(fields[first]), type(fields[second])}
        ways: list[Value] = [[(1, 11), (11, 1)], [(-1, 0), (-2, 0)]] * (kinds == {int})
        for width in constants.sizes[-2:] * (kinds == {int}):  # one overflows into the other
            ways += [[(1, width - step), (2, 0)] for step in (0, 1)]
        for mark in ["", *separators] * (kinds == {str}):
            ways.append([(f"a{mark}b", "c"), ("a", f"b{mark}c")])
        for way in ways:
            yield [with_fields(item, fields | {first: one, second: other}) for one, other in way]


def _near_twins(item: Value, constants: Constants) -> Iterator[list[Value]]:
    """Their texts are one if case is folded, or accents composed, or if only the start counts."""

    def ending(value: Value, end: str) -> Value:
        if type(value) is str:
            return value + end
        if tag_of(value) not in _PLAIN or not is_unshared(value):
            return value
        keys = value.children[: value.tag == "pair"]
        return value.with_children([*keys, *(ending(x, end) for x in value.children[len(keys) :])])

    start = "a" * max([_LONG_START, *(x for x in constants.sizes if x < _LONGEST_START)])
    for ends in (("ß", "ss"), ("é", "e\u0301"), (start + "b", start + "c")):
        twins = [ending(item, each) for each in ends]
        yield from [twins] * (len(set(map(dumps, twins))) > 1)


def _equal_pairs(item: Value) -> Iterator[list[Value]]:
    """They are equal, and yet print differently."""
    if type(item) is float:
        yield [0.0, -0.0]
    elif tag_of(item) == "text" and item.detail == "decimal:Decimal":
        yield [item.with_children([text]) for text in ("2.5", "2.50")]
    elif tag_of(item) in _PLAIN and is_unshared(item):
        for at, child in enumerate(item.children):
            before, after = item.children[:at], item.children[at + 1 :]
            for pair in islice(_equal_pairs(child), 1):
                yield [item.with_children([*before, each, *after]) for each in pair]


def at_bounds(data: Node, comparisons: Iterable[Comparison]) -> Iterator[Node]:
    """Where a number of the input was compared with another, make the two meet."""
    numbers = [each for each in open_parts(data) if type(each) in (int, float)]
    for given, other in (pair for each in comparisons for pair in permutations(each)):
        for old in dict.fromkeys(x for x in numbers if abs(x) == abs(given)):
            for new in _around(other, type(old)):
                yield _replaced(data, old, new)


def with_entries(data: Node, form: Form, survey: Survey | None) -> Iterator[Node]:
    """Each entry of the tables that changed code reads, in place of a value of its type."""
    entries = survey.entries.children if survey and survey.entries else ()
    given = list(dict.fromkeys(x for x in islice(open_parts(data), 200) if type(x) in (str, int)))
    given.sort(key=lambda each: each not in entries)  # what is looked up there is likely in it
    shape = Shape([form])
    for new in entries:
        made = (_replaced(data, old, new) for old in given[:12] if type(old) is type(new))
        yield from islice(filter(shape.holds, made), _MAX_PLACES)


def meeting(data: Node, approach: Approach) -> Iterator[Node]:
    """Likewise; or where part of a text was tested, put there what it was tested for."""
    if approach.numbers:
        yield from at_bounds(data, [approach.numbers])
        yield from resized(data, approach.numbers)
    given = approach.text
    holders = (x for x in open_parts(data) if type(x) is str and (given in x if given else not x))
    for old, wanted in product(islice(dict.fromkeys(holders), 3), approach.wanted):
        head, _, tail = old.rpartition(given) if given else ("", "", "")
        for new in dict.fromkeys([old.replace(given, wanted, 1), head + wanted + tail]):
            yield _replaced(data, old, new)


def resized(data: Node, compared: Comparison) -> Iterator[Node]:
    """A small count is often the length of the input, or of some word in it."""
    if not all(0 <= each <= _MAX_COUNT for each in compared):
        return
    step = max(1, round(abs(compared.left - compared.right)))
    for old in islice(open_parts(data), 200):
        if type(old) is str:
            ends = [each.end() for each in islice(re.finditer(r"\w+", old), 6)] or [len(old)]
            for head, tail in ((old[:at], old[at:]) for at in ends if old):
                yield _replaced(data, old, head[:-step] + tail)
                yield _replaced(data, old, head + head[-1] * step + tail)
        elif tag_of(old) in _PLAIN_COLLECTIONS and old.children and is_unshared(old):
            yield _replaced(data, old, old.with_children(old.children[:-step]))
            yield _replaced(data, old, old.with_children([*old.children, *old.children[-step:]]))


def retyped(data: Node, random: Random) -> Node:
    """With one part, at any depth, of another type."""

    def changed(value: Value) -> Value:
        is_open = tag_of(value) in _PLAIN and value.children
        if is_open and (value.tag not in _PLAIN_COLLECTIONS or random.random() < 0.75):
            at, children = random.randrange(len(value.children)), list(value.children)
            children[at] = changed(children[at])
            return value.with_children(children)
        if not is_unshared(value) or tag_of(value) in ("call", "data"):
            return value
        others = [None, 0, 1, -1, 1.5, True, "", "a", "1", Node("bytes", "a"), Node("dict")]
        others += [Node(tag, None, x) for tag in ("list", "tuple") for x in ([], [value])]
        return random.choice([each for each in others if tag_of(each) != tag_of(value)])

    made: Node = changed(data)
    return made


def _around(number: float, kind: type) -> list[float]:
    if kind is int:
        return [round(number) + step for step in (0, -1, 1)]
    return [math.nextafter(number, way) for way in (number, -math.inf, math.inf)]


def wrapped(data: Node, constants: Constants) -> Iterator[Node]:
    """For a function that calls itself on the parts of its argument: each part in turn is put
    inside each kind of collection that it tests the argument for."""
    for name, value in data.fields.items():
        tags = sorted(constants.tested.get(name, set()).intersection(_PLAIN_COLLECTIONS))
        holders = (x for x in open_parts(value) if tag_of(x) in tags and is_unshared(x))
        items = (y for x in holders for y in fields_of(x).values())
        for old, tag in product(islice(items, _MAX_COUNT), tags):
            new = with_fields(Node(tag), {"a": old})
            yield with_fields(data, data.fields | {name: _replaced(value, old, new)})


def grafted(data: Node, form: Form) -> Iterator[Node]:
    """A tree of objects within itself, before other branches: so each of its names is met again
    in an inner scope, and then used once more outside."""
    for name, tree in data.fields.items():
        shape = (form.fields or {}).get(name)
        if shape and tag_of(tree) in RECORDS and is_unshared(tree) and is_portable(tree):
            for old, new in _grafts(tree, shape, tree):
                yield with_fields(data, data.fields | {name: _replaced(tree, old, new)})


def _grafts(part: Value, shape: Shape, tree: Node) -> Iterator[tuple[Value, Value]]:
    """Each part that could hold the whole tree, and what it then is."""
    form = shape.form_of(part)
    if form and form.item and form.tag in SEQUENCES:
        if form.item.form_of(tree):
            yield part, part.with_children([tree, *part.children])
        yield from (x for each in part.children[:2] for x in _grafts(each, form.item, tree))
    for name, inner in (form.fields or {}).items() if form else ():
        if type(value := fields_of(part).get(name)) is Node:
            yield from [(value, tree)] * bool(inner.form_of(tree))
            yield from _grafts(value, inner, tree)


def renamed(data: Node, form: Form, mutator: Mutator) -> Node | None:
    """One value changed wherever it occurs, so that what it joins stays joined."""
    counts = Counter(x for x in data.children if type(x) in (str, int))
    names = [x for x, each in data.fields.items() if type(each) in (str, int) and counts[each] > 1]
    if not names:
        return None
    name = mutator.random.choice(names)
    old = data.fields[name]
    mutator.begin(())
    made: Node = _replaced(data, old, mutator.mutate(old, (form.fields or {})[name], 0))
    return made


def nested(data: Node) -> Iterator[Node]:
    """Where something holds its own like, the same nested far deeper."""
    for name, value in data.fields.items():
        if type(value) is Node and is_unshared(value):
            for wrapper in _wrappers(value):
                deep = Node("nest", DEPTH, [value, wrapper])
                yield with_fields(data, data.fields | {name: deep})
                break


def _wrappers(outer: Node) -> Iterator[Node]:
    """It, with a hole in place of an inner one of its own kind."""
    for inner in (each for each in open_parts(outer) if type(each) is Node):
        if inner is not outer and (inner.tag, inner.detail) == (outer.tag, outer.detail):
            yield _replaced(outer, inner, Node("hole"))
