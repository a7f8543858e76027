"""Rewires graphs that are plain data: a dict whose values name its keys, or a list of edges.

Changing one entry at a time seldom makes a diamond or a cycle, which is where shortcuts go wrong.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, permutations
from random import Random

from coderefine.judge.inputs.recipes import with_fields
from coderefine.judge.inputs.related import is_unshared
from coderefine.wire.values import Node, Value, tag_of

FEWEST_NODES, MOST_NODES = 4, 6
_HOLDERS = {"list", "tuple", "set", "frozenset"}


def _end_of(link: Value) -> Value:
    """A link is a name, or begins with one and goes on with a weight."""
    return next(iter(link.children), None) if tag_of(link) in ("pair", "tuple") else link


def _leading_to(link: Value, name: Value) -> Value:
    return link.with_children([name, *link.children[1:]]) if type(link) is Node else name


class Adjacency:
    def __init__(self, call: Node, argument: str) -> None:
        self._call, self._argument = call, argument
        self._entries = dict(pair.children for pair in call.fields[argument].children)
        holders = list(self._entries.values())
        tags = set(map(tag_of, holders))
        # A dict's links are pairs, which cannot stand where another collection's do.
        self._holders = holders if tags <= _HOLDERS or tags == {"dict"} else []
        self._links = [link for each in self._holders for link in each.children]

    @property
    def is_graph(self) -> bool:
        ends = list(map(_end_of, self._links))
        is_alike = set(map(type, (*ends, *self._entries))) in ({str}, {int})
        return is_alike and not self._entries.keys().isdisjoint(ends)

    def calls(self, count: int, seed: int, *, cyclic: bool) -> Iterator[Node]:
        """The given names come first and in their order, since other arguments may use them."""
        random = Random(seed)
        keys = list(self._entries)[: MOST_NODES - 2]
        given = dict.fromkeys([*self._entries, *map(_end_of, self._links)])
        leaves = [each for each in given if each not in self._entries][:2]
        last = max(given)
        new = [last + (at if type(last) is int else str(at)) for at in range(1, MOST_NODES)]
        for at in range(count):
            size = FEWEST_NODES + at * (MOST_NODES - FEWEST_NODES + 1) // count
            inner = [*keys, *new[: max(0, size - len(keys) - len(leaves))]]
            entries = (
                self._entry(name, [*inner[0 if cyclic else place + 1 :], *leaves], random)
                for place, name in enumerate(inner)
            )
            table = self._call.fields[self._argument].with_children(list(entries))
            yield with_fields(self._call, self._call.fields | {self._argument: table})

    def _entry(self, name: Value, others: list[Value], random: Random) -> Node:
        ends = random.sample(others, min(len(others), random.choice((0, 1, 2, 2, 3))))
        links = [_leading_to(random.choice(self._links), each) for each in ends]
        return Node("pair", None, [name, next(iter(self._holders)).with_children(links)])


class EdgeList:
    """Each edge begins with the names of its two ends."""

    def __init__(self, call: Node, argument: str) -> None:
        self._call, self._argument = call, argument
        self._edges = call.fields[argument].children
        rows = (each.children for each in self._edges if tag_of(each) in ("tuple", "list"))
        self._ends = [each[:2] for each in rows if len(each) > 1]

    @property
    def is_graph(self) -> bool:
        is_alike = {type(x) for each in self._ends for x in each} in ({str}, {int})
        is_joined = not {x for x, _ in self._ends}.isdisjoint(x for _, x in self._ends)
        return len(self._ends) == len(self._edges) and is_alike and is_joined

    def calls(self, count: int, seed: int, *, cyclic: bool) -> Iterator[Node]:
        """Names that are arguments too come first, as a start would."""
        random = Random(seed)
        given = sorted({x for each in self._ends for x in each})
        names = sorted(given, key=lambda each: each not in self._call.children)[:MOST_NODES]
        pairs = list((permutations if cyclic else combinations)(names, 2))
        for _ in range(count):
            chosen = random.sample(pairs, min(len(pairs), random.randint(3, 2 * MOST_NODES)))
            edges = [self._edge(each, random) for each in chosen]
            made = self._call.fields[self._argument].with_children(edges)
            yield with_fields(self._call, self._call.fields | {self._argument: made})

    def _edge(self, ends: Iterable[Value], random: Random) -> Value:
        like, factor = random.choice(self._edges), random.choice((1, 1, 5))
        rest = (x * factor if type(x) in (int, float) else x for x in like.children[2:])
        return like.with_children([*ends, *rest])


_BY_TAG: dict[str, type[Adjacency | EdgeList]] = {"dict": Adjacency, "list": EdgeList}


def adjacencies_in(calls: Iterable[Node]) -> Iterator[Adjacency | EdgeList]:
    for call in filter(is_unshared, calls):
        tags = {name: tag_of(each) for name, each in call.fields.items()}
        tables = (_BY_TAG[tag](call, name) for name, tag in tags.items() if tag in _BY_TAG)
        yield from (each for each in tables if each.is_graph)
