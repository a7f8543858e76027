"""Rewires the objects of a recorded call that link to each other: lists, trees and graphs.

Mutating constructor arguments can only make trees. Here the nodes are taken out, given new edges
and put back. Relations that mirrored each other in the recording (children and parent, successors
and a table of weights) go on doing so.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from random import Random

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe, bare, fields_of, tag_of, with_fields

MAX_NODES, MAX_PARTS = 6, 3000
_MANY = ("list", "tuple", "set", "frozenset", "deque")

Edge = tuple[int, int]


class Unfit(Exception):
    """The call is no graph, or holds its nodes in a way that cannot be rewired."""


@dataclass(eq=False)
class _Relation:
    """An attribute of the nodes, or an argument that is a table keyed by pairs of them."""

    edges: set[Edge] = field(default_factory=set)
    holder: Recipe = None  # a collection like the one that holds the links; None for a single link
    weights: list[Recipe] = field(default_factory=list)


class Graph:
    def __init__(self, call: Recipe) -> None:
        """`call` is as recorded, with objects given by their attributes."""
        parts = list(recipes.walk(call))
        if len(parts) > MAX_PARTS or any(tag_of(each) == "live" for each in parts):
            raise Unfit
        self._call = call
        self._labelled = {each[1]: each[2][0] for each in parts if tag_of(each) == "label"}
        self._nodes = [each for each in parts if tag_of(each) == "object"]
        self._numbers = {id(node): at for at, node in enumerate(self._nodes)}
        rows = [fields_of(each) for each in self._nodes]
        alike = len({(node[1], *row) for node, row in zip(self._nodes, rows, strict=True)}) == 1
        # A private attribute may be derived from the links, and would then go stale.
        if not alike or any(name.startswith(("_", "<")) for name in rows[0]):
            raise Unfit
        self._links = {name: self._relation([row[name] for row in rows]) for name in rows[0]}
        self._links = {name: each for name, each in self._links.items() if each.edges}
        self._data = {
            name: [self._copied(row[name]) for row in rows]
            for name in rows[0]
            if name not in self._links
        }
        self._arguments = {name: self._followed(each) for name, each in fields_of(call).items()}
        self._tables = {
            name: self._table(each)
            for name, each in self._arguments.items()
            if tag_of(each) == "dict" and self._holds_nodes(each)
        }
        if not self._links:
            raise Unfit
        self._rewired(Random(0), 1, cyclic=False)  # meets whatever else is unfit

    def calls(self, count: int, seed: int, *, cyclic: bool) -> Iterator[Recipe]:
        """The smallest first, since these are not shrunk."""
        random = Random(seed)
        for at in range(count):
            yield self._rewired(random, 2 + at * (MAX_NODES - 1) // count, cyclic=cyclic)

    def _followed(self, recipe: Recipe) -> Recipe:
        return self._labelled[recipe[1]] if tag_of(recipe) == "ref" else bare(recipe)

    def _number(self, recipe: Recipe) -> int:
        try:
            return self._numbers[id(self._followed(recipe))]
        except KeyError:
            raise Unfit from None

    def _holds_nodes(self, recipe: Recipe) -> bool:
        parts = recipes.walk(self._followed(recipe))
        return any(id(self._followed(each)) in self._numbers for each in parts)

    def _copied(self, recipe: Recipe, depth: int = 0) -> Recipe:
        """Data with no node in it, and nothing shared."""
        recipe = self._followed(recipe)
        if depth > 10 or id(recipe) in self._numbers:
            raise Unfit
        if type(recipe) is not list:
            return recipe
        return recipes.with_items(recipe, [self._copied(each, depth + 1) for each in recipe[2]])

    def _relation(self, values: list[Recipe]) -> _Relation:
        relation = _Relation()
        for start, value in enumerate(map(self._followed, values)):
            if self._holds_nodes(value):
                many = tag_of(value) in _MANY
                relation.holder = value if many else None
                relation.edges |= {
                    (start, self._number(x)) for x in (value[2] if many else [value])
                }
        return relation

    def _table(self, table: Recipe) -> _Relation:
        relation = _Relation(holder=table)
        for _, _, (key, weight) in table[2]:
            if tag_of(key) != "tuple" or len(key[2]) != 2:
                raise Unfit
            relation.edges.add((self._number(key[2][0]), self._number(key[2][1])))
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

    def _rewired(self, random: Random, size: int, *, cyclic: bool) -> Recipe:
        wiring, placed = self._wiring(random, size, cyclic), set[int]()
        ends = iter((0, size - 1))  # most walks go from the first node towards the last

        def node(number: int) -> Recipe:
            if number in placed:
                return ["ref", number, []]
            placed.add(number)
            fields: dict[str, Recipe] = {}
            for name in fields_of(self._nodes[0]):
                if link := self._links.get(name):
                    far = [end for start, end in wiring[id(link)] if start == number]
                    linked = [node(end) for end in (far if link.holder else far[:1])]
                    single = next(iter(linked), None)
                    fields[name] = (
                        recipes.with_items(link.holder, linked) if link.holder else single
                    )
                else:
                    fields[name] = _datum(self._data[name], number)
            return ["label", number, [with_fields("object", self._nodes[0][1], fields)]]

        def argument(name: str, value: Recipe) -> Recipe:
            if table := self._tables.get(name):
                keys = [["tuple", None, [node(a), node(b)]] for a, b in wiring[id(table)]]
                weights = (_datum(table.weights, random.randrange(9)) for _ in keys)
                pairs = [["pair", None, list(each)] for each in zip(keys, weights, strict=True)]
                return recipes.with_items(value, pairs)
            if id(value) in self._numbers:
                return node(random.choice((next(ends, 0), random.randrange(size))))
            if tag_of(value) in _MANY and self._holds_nodes(value):
                everyone = len({self._number(each) for each in value[2]}) == len(self._nodes)
                chosen = random.sample(range(size), size if everyone else random.randint(1, size))
                return recipes.with_items(value, [node(each) for each in chosen])
            return self._copied(value)

        arguments = {name: argument(name, each) for name, each in self._arguments.items()}
        return with_fields("call", self._call[1], arguments)


def _datum(values: list[Recipe], number: int) -> Recipe:
    """The recorded values in turn; names and numbers that were all different stay so."""
    turn, at = divmod(number, len(values))
    value = values[at]
    if not turn or len({recipes.key(each) for each in values}) < len(values):
        return value
    if type(value) is str:
        return f"{value}{turn}"
    if all(type(each) in (int, float) for each in values):
        return value + turn * (1 + max(values) - min(values))
    return value


def graphs_in(calls: list[Recipe]) -> Iterator[Graph]:
    for call in calls:
        try:
            yield Graph(call)
        except Unfit:
            continue
