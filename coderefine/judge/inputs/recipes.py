"""Reading and rebuilding recipes, whatever their kind."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from coderefine.guest.values import KINDS
from coderefine.guest.values.objects import UNNAMED
from coderefine.wire.values import REF, Node, Value, nodes_in, record, tag_of, walk

COLLECTIONS = frozenset(tag for kind in KINDS for tag in kind.collections)
SEQUENCES = COLLECTIONS - {"dict", "calls"}
BINARY = ("bytes", "bytearray")
TEXTS = ("str", *BINARY)
RECORDS = ("call", "data", *(tag for kind in KINDS for tag in kind.records))
NAMED = (*RECORDS, "object")  # their children have names
MAX_PORTABLE_NODES, MAX_UNSHARED_NODES = 3000, 20_000
APART = 10**7  # an offset that takes labels past any of another input's


def fields_of(recipe: Node) -> dict[str, Value]:
    if recipe.tag == "dict":
        pairs = (pair.children for pair in recipe.children)
        return {key: value for key, value in pairs if type(key) is str}
    if recipe.tag in NAMED:
        return recipe.fields
    return {str(at): child for at, child in enumerate(recipe.children)}


def with_fields(like: Node, fields: Mapping[str, Value]) -> Node:
    if like.tag == "dict":
        return like.with_children([Node("pair", None, pair) for pair in fields.items()])
    if like.tag in NAMED:
        return record(like.tag, like.detail, fields, like.label)
    return like.with_children(list(fields.values()))


def is_sealed(recipe: Node) -> bool:
    """Whether it was copied with private state, which changes only through the surface."""
    # The parts of one that they refer back to are likely to hang together.
    parts = recipe.children if recipe.tag == "object" and recipe.label else ()
    return recipe.tag == "reduced" or any(map(_has_private_state, (recipe, *parts)))


def _has_private_state(recipe: Value) -> bool:
    return tag_of(recipe) == "object" and any(x.startswith(("_", "<")) for x in recipe.names)


def without_keywords(recipe: Value) -> Any:
    """The same objects, spelt in a way that is harder to read, but suits any constructor."""
    if type(recipe) is not Node:
        return recipe
    made = recipe.with_children([without_keywords(each) for each in recipe.children])
    return with_fields(made, made.fields | {UNNAMED: True}) if made.tag == "new" else made


def with_scalars(recipe: Value, change: Callable[[Value], Value], *, in_texts: bool) -> Value:
    """With each that is not sealed changed. `in_texts` includes those that describe a value."""
    if type(recipe) is not Node:
        return change(recipe)
    if is_sealed(recipe) or (recipe.tag == "text" and not in_texts):
        return recipe
    children = [with_scalars(each, change, in_texts=in_texts) for each in recipe.children]
    return recipe.with_children(children)


def open_parts(recipe: Value) -> Iterator[Value]:
    """It and all within it that a caller could have made otherwise."""
    pending = [recipe]
    while pending:
        each = pending.pop()
        yield each
        if type(each) is Node and not is_sealed(each):
            pending += each.children


def text_of(recipe: Value) -> Any:
    """Of one of TEXTS."""
    return recipe if type(recipe) is str else recipe.detail


def as_text(tag: str, text: str) -> Value:
    """The reverse."""
    return text if tag == "str" else Node(tag, "".join(chr(ord(each) % 256) for each in text))


def relabelled(recipe: Value, offset: int) -> Value:
    """With other label numbers, so that parts of different inputs can meet in one."""
    if type(recipe) is not Node:
        return recipe
    if recipe.tag == REF:
        return Node(REF, recipe.detail + offset)
    children = [relabelled(child, offset) for child in recipe.children]
    return recipe.with_children(children).with_label(recipe.label and recipe.label + offset)


def unshared(recipe: Node) -> Node | None:
    """With a copy wherever an object appeared twice; None if that cannot or must not be done."""
    tags = [tag_of(each) for each in walk(recipe)]
    if REF not in tags or "object" in tags or len(tags) > MAX_PORTABLE_NODES:
        return None
    done: dict[int, Node] = {}

    def copy(each: Value) -> Value:
        if type(each) is not Node:
            return each
        if each.tag == REF:
            return done[each.detail]
        done[each.label] = made = each.with_children(list(map(copy, each.children))).with_label(0)
        return made

    try:
        twin: Node = copy(recipe)
    except KeyError:  # it contains itself
        return None
    is_small = sum(1 for _ in islice(walk(twin), MAX_UNSHARED_NODES)) < MAX_UNSHARED_NODES
    return twin if is_small else None


def size_of(recipe: Value) -> int:
    """The length of its longest collection or text."""
    return max(_lengths(recipe), default=0)


def _lengths(recipe: Value) -> Iterator[int]:
    for each in walk(recipe):
        tag = tag_of(each)
        if tag in COLLECTIONS:
            yield len(each.children)
        elif tag in TEXTS:
            yield len(text_of(each))


def is_portable(recipe: Value) -> bool:
    """Whether it can be put into another input."""
    parts = list(islice(walk(recipe), MAX_PORTABLE_NODES))
    nodes = [each for each in parts if type(each) is Node]
    refs = {each.detail for each in nodes if each.tag == REF}
    return len(parts) < MAX_PORTABLE_NODES and refs <= {each.label for each in nodes}


_PLAIN = {*COLLECTIONS, "pair", *BINARY, "text", "bigint"} - {"iter", "calls"}


def is_plain(value: Value) -> bool:
    """Whether it is only data, so that a view of it is also its recipe."""
    return all(each.tag in _PLAIN for each in nodes_in(value)) and is_portable(value)


def scalars_in(value: Value, limit: int = 100) -> list[Value]:
    return [each for each in islice(walk(value), limit) if type(each) in (int, float, str)]
