"""Lists, tuples, sets, deques, ranges and dicts."""

from __future__ import annotations

import collections
import itertools
import types
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, REF, Node, Value, dumps, nodes_in, walk
from .. import names
from .kind import Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

_TAGS: dict[type, str] = {
    list: "list",
    tuple: "tuple",
    set: "set",
    frozenset: "frozenset",
    collections.deque: "deque",
    range: "range",
    slice: "slice",
    type({}.keys()): "keys",
    type({}.values()): "values",
    type({}.items()): "items",
}
_MAKERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_BRACKETS = {"list": "[{}]", "set": "{{{}}}", "frozenset": "frozenset({{{}}})"}
_SHORTEST_RUN = 12
_HOLE = 0  # no object has this label


class Sequences(Kind):
    tags = tuple(_TAGS.values())
    collections = ("list", "tuple", "set", "frozenset", "deque")

    def handles(self, cls: type) -> bool:
        return cls in _TAGS

    def is_mutable(self, value: Any) -> bool:
        return type(value) in (list, set, collections.deque)

    def encode(self, value: Any, encoder: Encoder) -> Node:
        tag = _TAGS[type(value)]
        if tag in ("list", "tuple"):
            return Node(tag, None, encoder.all(value))
        if tag in ("range", "slice"):
            return encoder.fields(
                tag, None, {x: getattr(value, x) for x in ("start", "stop", "step")}
            )
        if tag not in self.collections:
            encoder.only_seen()
        items = encoder.all(value)
        if tag in ("set", "frozenset") and not (encoder.is_recipe and _has_labels(items)):
            items.sort(key=dumps)
        return Node(tag, getattr(value, "maxlen", None), items)

    def build(self, node: Node, builder: Builder) -> Any:
        if node.tag in ("range", "slice"):
            return (range if node.tag == "range" else slice)(*builder.all(node.children))
        if node.tag in _MAKERS:
            return _MAKERS[node.tag](builder.all(node.children))
        made = builder.remember(
            node, [] if node.tag == "list" else collections.deque(maxlen=node.detail)
        )
        made += builder.all(node.children)
        return made

    def part(self, node: Node, at: int, speller: Speller) -> str:
        if node.tag in ("list", "tuple", "deque"):
            return f"{ITSELF}[{at}]"
        if node.tag in ("set", "frozenset"):
            return f"sorted({ITSELF}, key=repr)"
        return super().part(node, at, speller)

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "list" and node.label and _contains_itself(node) and not speller.is_brief:
            made = speller.variable("shared", "[]", node.label)
            speller.statement(f"{made}.extend([{speller.items(node.children)}])")
            return made
        run = _run(node.children, speller) if node.tag == "list" else None
        items = "" if run else speller.items(node.children)
        if node.tag in _BRACKETS:
            is_empty_set = not items and node.tag != "list"
            return run or (f"{node.tag}()" if is_empty_set else _BRACKETS[node.tag].format(items))
        if node.tag == "tuple":
            return f"({items}{',' * (len(node.children) == 1)})"
        if node.tag == "deque":
            limit = "" if node.detail is None else f", {node.detail}"
            return f"{speller.name('collections:deque')}([{items}]{limit})"
        return f"{node.tag}({items})" if node.names else super().spell(node, speller)


def _has_labels(items: list[Value]) -> bool:
    return any(node.label or node.tag == REF for item in items for node in nodes_in(item))


def _contains_itself(node: Node) -> bool:
    return any(each.tag == REF and each.detail == node.label for each in nodes_in(node))


def _run(items: Any, speller: Speller) -> str | None:
    """A short way to write a long list that counts, or repeats one item."""
    if len(items) < _SHORTEST_RUN:
        return None
    first, second, *_, last = items
    if all(type(each) is int for each in items) and (step := second - first):
        counted = range(first, first + step * len(items), step)
        if list(items) == list(counted):
            return f"list(range({first}, {last + step}, {step}))"
    if len(set(map(dumps, items))) > 1:
        return None
    if type(first) is not Node:
        return f"[{speller.spell(first)}] * {len(items)}"
    plain = all(
        type(x) is not Node or x.tag in ("list", "tuple", "dict", "pair") for x in walk(first)
    )
    is_simple = plain and not _has_labels([first])
    return f"[{speller.spell(first)} for _ in range({len(items)})]" if is_simple else None


_DICTS = (dict, collections.OrderedDict, collections.Counter, collections.defaultdict)


class Mappings(Kind):
    """The detail is None for a dict; else its class's name, and a defaultdict's factory."""

    tags = ("dict", "pair")
    collections = ("dict",)

    def handles(self, cls: type) -> bool:
        return cls in _DICTS or cls is types.MappingProxyType

    def encode(self, value: Any, encoder: Encoder) -> Node:
        cls = type(value)
        detail: Any = None if cls is dict else cls.__name__
        factory = getattr(value, "default_factory", None)
        if factory:
            detail += f" {names.name_of(factory) or ''}"
        if cls is types.MappingProxyType or (factory and not names.name_of(factory)):
            encoder.only_seen()
        flat = iter(encoder.all(itertools.chain.from_iterable(list(value.items()))))
        return Node("dict", detail, [Node("pair", None, pair) for pair in zip(flat, flat)])

    def build(self, node: Node, builder: Builder) -> Any:
        kind, _, factory = (node.detail or "").partition(" ")
        made = builder.remember(node, getattr(collections, kind)() if kind else {})
        if factory:
            made.default_factory = names.look_up(factory)
        for pair in node.children:
            key, value = builder.all(pair.children)
            made[key] = value
        return made

    def part(self, node: Node, at: int, speller: Speller) -> str:
        if node.tag == "pair":
            return f"{ITSELF}[{at}]"
        return f"list({ITSELF}.items())[{at}]"

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "pair":
            return ": ".join(map(speller.spell, node.children))
        if node.label and _contains_itself(node) and not speller.is_brief:
            empty = self.spell(Node(node.tag, node.detail), speller)
            made = speller.variable("shared", empty, node.label)
            speller.statement(f"{made}.update({{{speller.items(node.children)}}})")
            return made
        text = f"{{{speller.items(node.children)}}}"
        kind, _, factory = (node.detail or "").partition(" ")
        if kind == "defaultdict":
            text = f"{speller.name(factory) if factory else None}, {text}"
        return f"{speller.name('collections:' + kind)}({text})" if kind else text


class Nests(Kind):
    """Deep nesting, kept flat.

    A `nest` is a recipe: its first child, put `detail` times into the `hole` of its second.
    A `deep` is a view: its first child, and then the parts that lay too deep to stand in it.
    """

    tags = ("nest", "hole", "deep")

    def build(self, node: Node, builder: Builder) -> Any:
        if node.tag == "hole":
            return builder.labelled[_HOLE]
        core, wrapper = node.children
        made = builder.build(core)
        for _ in range(node.detail):
            builder.labelled[_HOLE] = made
            made = builder.build(wrapper)
        return made

    def part(self, node: Node, at: int, speller: Speller) -> str:
        return ITSELF

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "hole":
            return "inner"
        core, *rest = node.children
        if node.tag == "deep":
            return speller.spell(core)
        wrap = f"lambda inner, _: {speller.items(rest)}"
        reduce = speller.name("functools:reduce")
        return f"{reduce}({wrap}, range({node.detail}), {speller.spell(core)})"
