"""What the original showed of an input's variables, and the way to each part of them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from coderefine.guest.effects.files import Files
from coderefine.judge.inputs.observed import SEEN
from coderefine.wire import observation
from coderefine.wire.observation import Moment, Observation
from coderefine.wire.values import ITSELF, Node, Value, dumps, loads

MAX_PARTS, MAX_CHARACTERS = 60, 200_000


def parsed(text: str) -> Value:
    """A view that a guest garbled differs from any other."""
    with suppress(ValueError, RecursionError):
        value = loads(text)
        if not isinstance(value, list):
            return value
    return Node("garbled", text[:100])


_recent = lru_cache(200)(parsed)  # an input is varied many times over


class Part(NamedTuple):
    place: str  # an expression
    node: Node


@dataclass(eq=False)
class Seen:
    """An observation of the original, and how many of its steps are in the domain."""

    observation: Observation
    steps: int
    is_whole: bool

    @property
    def moments(self) -> tuple[Moment, ...]:
        return self.observation.moments[: self.steps]

    @cached_property
    def reached(self) -> frozenset[int]:
        return frozenset(self.observation.reached)

    @cached_property
    def touched(self) -> list[int]:
        """The steps that ran changed code."""
        return [at for at, moment in enumerate(self.moments) if moment.touched]

    @property
    def has_returned(self) -> bool:
        return bool(self.moments) and not any(each.raised for each in self.moments[:1])

    @cached_property
    def writes_files(self) -> bool:
        return any(fact.kind == Files.kind for each in self.moments for fact in each.facts)

    @property
    def seconds(self) -> float:
        return self.observation.seconds

    @property
    def cost(self) -> float:
        """Of a timed pass, which has to build the data anew."""
        return (
            self.observation.seconds + self.observation.building_seconds + self.observation.waited
        )

    def variables(self, steps: int) -> dict[str, Value]:
        """As they were last shown in so many steps."""
        facts = (fact for moment in self.moments[:steps] for fact in moment.facts)
        texts = {x.name: x.view for x in facts if x.kind == observation.VARIABLE}
        return {name: _recent(text) for name, text in texts.items() if len(text) < MAX_CHARACTERS}

    def may_hold(self, tags: Iterable[str]) -> bool:
        """A quick look, which spares reading a large view."""
        marks = [dumps(each) for each in tags]
        return any(x in y.view for each in self.moments for y in each.facts for x in marks)

    def parts(self, steps: int) -> list[Part]:
        return [x for name, view in self.variables(steps).items() for x in parts_of(name, view)]

    def objects(self, steps: int) -> list[Part]:
        """But for those in SEEN, where a script keeps what its assertions looked at."""
        found = (each for each in self.parts(steps) if each.node.tag == "object")
        return [each for each in found if not each.place.startswith(SEEN)]


def parts_of(place: str, view: Value) -> Iterator[Part]:
    """The nearest first."""
    pending = [Part(place, view)] if type(view) is Node else []
    for part in pending:
        yield part
        if len(pending) < MAX_PARTS:
            inner = [Part(x, each) for x, each in children_of(part) if type(each) is Node]
            pending += inner[:6] + inner[6:][-2:]


def children_of(part: Part) -> Iterator[tuple[str, Value]]:
    place, node = part
    if node.tag in ("list", "tuple", "deque"):
        yield from ((f"{place}[{at}]", each) for at, each in enumerate(node.children))
    elif node.tag == "dict":
        pairs = (pair.children for pair in node.children if type(pair) is Node)
        yield from ((f"{place}[{key!r}]", x) for key, x in pairs if type(key) in (str, int))
    elif node.tag in ("object", "handle"):
        named = (x for x in node.fields.items() if ITSELF not in x)
        yield from ((f"{place}.{name}", each) for name, each in named if name.isidentifier())
