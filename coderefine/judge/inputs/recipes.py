"""Reading and rebuilding recipes: a scalar, or a node `[tag, detail, children]`.

Recipes are never changed in place, so their parts can be shared.
"""

import json
import marshal
from collections.abc import Iterator
from itertools import islice
from typing import Any

Recipe = Any

MAX_DEPTH = 220
SEQUENCES = ("list", "tuple", "set", "frozenset", "deque", "iter", "array", "series", "frame")
HISTORY = "<history>"
_SCALARS = {type(None): "none", bool: "bool", int: "int", float: "float", str: "str"}
_ARITY = {"pair": 2, "label": 1, "arg": 1, "attr": 1, "base": 1, "history": 1, "text": 1}
_NAMED = {"arg", "attr", "name", "new", "object", "method", "text", "bytes", "bigint", "field"}
_CHILDREN = {
    "dict": {"pair"},
    "call": {"arg"},
    "method": {"arg"},
    "new": {"arg", "history"},
    "object": {"attr", "base"},
    "step": {"field"},
}

key = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def same(one: Recipe, other: Recipe) -> bool:
    """Unlike `==`, this tells 1 from 1.0 and True; version 2 does not record what is shared."""
    return marshal.dumps(one, 2) == marshal.dumps(other, 2)


def is_well_formed(recipe: Recipe, depth: int = 0) -> bool:
    if type(recipe) is not list:
        return type(recipe) in _SCALARS
    if depth > MAX_DEPTH or len(recipe) != 3:
        return False
    tag, detail, children = recipe
    if type(tag) is not str or type(children) is not list:
        return False
    if len(children) != _ARITY.get(tag, len(children)):
        return False
    if (tag in _NAMED and type(detail) is not str) or (
        tag in ("label", "ref") and type(detail) is not int
    ):
        return False
    if not all(is_well_formed(child, depth + 1) for child in children):
        return False
    return tag not in _CHILDREN or all(tag_of(child) in _CHILDREN[tag] for child in children)


def tag_of(recipe: Recipe) -> str:
    return recipe[0] if type(recipe) is list else _SCALARS[type(recipe)]


def bare(recipe: Recipe) -> Recipe:
    """Without the label that lets others refer to it."""
    return recipe[2][0] if tag_of(recipe) == "label" else recipe


def like(old: Recipe, new: Recipe) -> Recipe:
    """`new`, under `old`'s label if it has one."""
    return ["label", old[1], [new]] if tag_of(old) == "label" else new


def with_items(recipe: Recipe, items: list[Recipe]) -> Recipe:
    return [recipe[0], recipe[1], items]


def fields_of(recipe: Recipe) -> dict[str, Recipe]:
    tag, _, children = recipe
    if tag == "dict":
        return {pair[2][0]: pair[2][1] for pair in children if type(pair[2][0]) is str}
    if tag in ("call", "new", "method", "object"):
        return {name or f"<{kind}>": value for kind, name, (value,) in children}
    return {str(at): child for at, child in enumerate(children)}


def with_fields(tag: str, detail: Any, fields: dict[str, Recipe]) -> Recipe:
    if tag == "dict":
        return [tag, detail, [["pair", None, [name, value]] for name, value in fields.items()]]
    if tag in ("call", "new", "method", "object"):
        kind = "attr" if tag == "object" else "arg"
        children = [
            [name[1:-1], None, [value]] if name.startswith("<") else [kind, name, [value]]
            for name, value in fields.items()
        ]
        return [tag, detail, children]
    return [tag, detail, list(fields.values())]


def walk(recipe: Recipe) -> Iterator[Recipe]:
    stack = [recipe]
    while stack:
        each = stack.pop()
        yield each
        if type(each) is list:
            stack += each[2]


def relabelled(recipe: Recipe, offset: int) -> Recipe:
    """With other label numbers, so that parts of different calls can meet in one."""
    if type(recipe) is not list:
        return recipe
    tag, detail, children = recipe
    detail = detail + offset if tag in ("label", "ref") else detail
    return [tag, detail, [relabelled(child, offset) for child in children]]


def unshared(recipe: Recipe) -> Recipe:
    """With a copy wherever an object appeared twice; None if that cannot or must not be done."""
    tags = [tag_of(each) for each in walk(recipe)]
    if "ref" not in tags or "object" in tags or len(tags) > 2000:
        return None
    done: dict[int, Recipe] = {}

    def copy(each: Recipe) -> Recipe:
        if tag_of(each) == "label":
            done[each[1]] = copy(each[2][0])
        if tag_of(each) in ("label", "ref"):
            return done[each[1]]
        return with_items(each, [copy(child) for child in each[2]]) if type(each) is list else each

    try:
        twin = copy(recipe)
    except KeyError:  # it contains itself
        return None
    return twin if sum(1 for _ in islice(walk(twin), 20_000)) < 20_000 else None


def size_of(recipe: Recipe) -> int:
    """The length of its longest collection or text."""
    size = 0
    for each in walk(recipe):
        tag = tag_of(each)
        if tag in SEQUENCES or tag in ("dict", "calls"):
            size = max(size, len(each[2]))
        elif tag in ("str", "bytes"):
            size = max(size, len(each if tag == "str" else each[1]))
    return size
