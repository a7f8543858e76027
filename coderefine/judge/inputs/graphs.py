"""Rewires the objects of a recorded call that link to each other: lists, trees and graphs.

Mutating constructor arguments can only make trees. Here the nodes are taken out, given new edges
and put back. Relations that mirrored each other in the recording (children and parent, successors
and a table of weights) go on doing so.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from random import Random

from coderefine.wire.values import REF, Node, Value, dumps, record, tag_of, walk

MAX_NODES, MAX_PARTS = 6, 3000
_MANY = ("list", "tuple", "set", "frozenset", "deque")

Edge = tuple[int, int]


class Unfit(Exception):
    """The call is no graph, or holds its nodes in a way that cannot be rewired."""


@dataclass(eq=False)
class _Relation:
    """An attribute of the nodes, or an argument that is a table keyed by pairs of them."""

    edges: set[Edge] = field(default_factory=set)
    holder: Value = None  # a collection like the one that holds the links; None for a single link
    weights: list[Value] = field(default_factory=list)


class Graph:
    def __init__(self, call: Value) -> None:
        """`call` is as recorded, with objects given by their attributes."""
        parts = list(walk(call))
        if len(parts) > MAX_PARTS:
            raise Unfit
        self._labelled = {each.label: each for each in parts if type(each) is Node}
        self._nodes = [each for each in parts if tag_of(each) == "object"]
        self._numbers = {id(node): at for at, node in enumerate(self._nodes)}
        rows = [each.fields for each in self._nodes]
        alike = len({(node.detail, *row) for node, row in zip(self._nodes, rows, strict=True)}) == 1
        # A private attribute may be derived from the links, and would then go stale.
        if not alike or any(name.startswith(("_", "<")) for row in rows for name in row):
            raise Unfit
        self._like, *_ = self._nodes
        self._links = {
            name: self._relation([row[name] for row in rows]) for name in self._like.names
        }
        self._links = {name: each for name, each in self._links.items() if each.edges}
        self._data = {
            name: [self._copied(row[name]) for row in rows]
            for name in self._like.names
            if name not in self._links
        }
        self._arguments = {name: self._followed(each) for name, each in call.fields.items()}
        self._tables = {
            name: self._table(each)
            for name, each in self._arguments.items()
            if tag_of(each) == "dict" and self._holds_nodes(each)
        }
        if not self._links:
            raise Unfit
        self._rewired(Random(0), 1, cyclic=False)  # meets whatever else is unfit

    def calls(self, count: int, seed: int, *, cyclic: bool) -> Iterator[Value]:
        """The smallest first, since these are not shrunk."""
        random = Random(seed)
        for at in range(count):
            yield self._rewired(random, 2 + at * (MAX_NODES - 1) // count, cyclic=cyclic)

    def _followed(self, recipe: Value) -> Value:
        return self._labelled[recipe.detail] if tag_of(recipe) == REF else recipe

    def _number(self, recipe: Value) -> int:
        try:
            return self._numbers[id(self._followed(recipe))]
        except KeyError:
            raise Unfit from None

    def _holds_nodes(self, recipe: Value) -> bool:
        parts = walk(self._followed(recipe))
        return any(id(self._followed(each)) in self._numbers for each in parts)

    def _copied(self, recipe: Value, depth: int = 0) -> Value:
        """Data with no node in it, and nothing shared."""
        recipe = self._followed(recipe)
        if depth > 10 or id(recipe) in self._numbers:
            raise Unfit
        if type(recipe) is not Node:
            return recipe
        children = [self._copied(each, depth + 1) for each in recipe.children]
        return recipe.with_children(children).with_label(0)

    def _relation(self, values: list[Value]) -> _Relation:
        relation = _Relation()
        for start, value in enumerate(map(self._followed, values)):
            if self._holds_nodes(value):
                many = tag_of(value) in _MANY
                relation.holder = value if many else None
                relation.edges |= {
                    (start, self._number(x)) for x in (value.children if many else [value])
                }
        return relation

    def _table(self, table: Value) -> _Relation:
        relation = _Relation(holder=table)
        for key, weight in (pair.children for pair in table.children):
            if tag_of(key) != "tuple" or len(key.children) != 2:
                raise Unfit
            start, end = map(self._number, key.children)
            relation.edges.add((start, end))
            relation.weights.append(self._copied(weight))
        return relation

    def _wiring(self, random: Random, size: int, cyclic: bool) -> dict[int, list[Edge]]:
        """New edges for each relation, by its id."""
        wiring: dict[int, list[Edge]] = {}
        # Those that hold many links lead, so that children point down and parents up.
        relations = [*self._links.values(), *self._tables.values()]
        relations.sort(key=lambda each: each.holder is None)
        for leader in relations:
            if id(leader) in wiring:
                continue
            backwards = {(end, start) for start, end in leader.edges}
            along = [each for each in relations if each.edges == leader.edges]
            against = [each for each in relations if each.edges == backwards]
            one_out, one_in = (any(x.holder is None for x in group) for group in (along, against))
            pairs = [(a, b) for a, b in product(range(size), repeat=2) if cyclic or a < b]
            edges: list[Edge] = []
            for start, end in random.sample(pairs, min(len(pairs), random.randint(1, 2 * size))):
                if not any((one_out and a == start) or (one_in and b == end) for a, b in edges):
                    edges.append((start, end))
            mirrored = [(end, start) for start, end in edges]
            wiring |= {id(each): mirrored for each in against}
            both_ways = list(dict.fromkeys(edges + mirrored))
            wiring |= {id(each): both_ways if each in against else edges for each in along}
        return wiring

    def _rewired(self, random: Random, size: int, *, cyclic: bool) -> Value:
        wiring, placed = self._wiring(random, size, cyclic), set[int]()
        ends = iter((0, size - 1))  # most walks go from the first node towards the last

        def node(number: int) -> Value:
            if number in placed:
                return Node(REF, number + 1)
            placed.add(number)
            fields: dict[str, Value] = {}
            for name in self._like.names:
                if link := self._links.get(name):
                    far = [end for start, end in wiring[id(link)] if start == number]
                    linked = [node(end) for end in (far if link.holder else far[:1])]
                    single = next(iter(linked), None)
                    fields[name] = _like(link.holder, linked) if link.holder else single
                else:
                    fields[name] = _datum(self._data[name], number)
            return record("object", self._like.detail, fields, number + 1)

        def argument(name: str, value: Value) -> Value:
            if table := self._tables.get(name):
                keys = [Node("tuple", None, [node(a), node(b)]) for a, b in wiring[id(table)]]
                weights = (_datum(table.weights, random.randrange(9)) for _ in keys)
                pairs = [Node("pair", None, each) for each in zip(keys, weights, strict=True)]
                return _like(value, pairs)
            if id(value) in self._numbers:
                return node(random.choice((next(ends, 0), random.randrange(size))))
            if tag_of(value) in _MANY and self._holds_nodes(value):
                everyone = len({self._number(each) for each in value.children}) == len(self._nodes)
                chosen = random.sample(range(size), size if everyone else random.randint(1, size))
                return _like(value, [node(each) for each in chosen])
            return self._copied(value)

        arguments = {name: argument(name, each) for name, each in self._arguments.items()}
        return record("call", None, arguments)


def _like(holder: Node, items: list[Value]) -> Node:
    return Node(holder.tag, holder.detail, items)


def _datum(values: list[Value], number: int) -> Value:
    """The recorded values in turn; names and numbers that were all different stay so."""
    turn, at = divmod(number, len(values))
    value = values[at]
    if not turn or len({dumps(each) for each in values}) < len(values):
        return value
    if type(value) is str:
        return f"{value}{turn}"
    if all(type(each) in (int, float) for each in values):
        return value + turn * (1 + max(values) - min(values))
    return value


def graphs_in(calls: list[Value]) -> Iterator[Graph]:
    for call in calls:
        try:
            yield Graph(call)
        except Unfit:
            continue
