"""One input as the host holds it: where it came from, its data, and its steps."""

import ast
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache, cached_property
from itertools import chain, count
from typing import NamedTuple

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.shapes import Form, Shape
from coderefine.wire import codec
from coderefine.wire.observation import Input, Site
from coderefine.wire.values import Node, Value, dumps, record

RESULT = "result"
FEWEST_ITEMS, MOST_ITEMS = 200, 50_000  # taken from a lazy result
THOROUGH = 16  # one made-up input in so many is watched as closely as a real one


class Role(Enum):
    """Why a step is there."""

    CALL = auto()
    WRITTEN = auto()  # by the project's authors
    USE = auto()  # of a lazy result, a context manager or a closure
    ADDED = auto()  # a call of something public
    GUESSED = auto()  # a call whose arguments nothing describes, such as a closure's
    REENTERING = auto()  # defines a callback that calls the project
    LAYOUT = auto()  # holds the same data in another way
    EDIT_RESULT = auto()
    EDIT_ARGUMENT = auto()
    EDIT_WORLD = auto()  # a global, a variable of the environment, a file or a row


EDITS = (Role.LAYOUT, Role.EDIT_RESULT, Role.EDIT_ARGUMENT, Role.EDIT_WORLD)


class Origin(Enum):
    REAL = auto()  # a recorded call, or a scenario as it was written
    MADE = auto()
    SCALED = auto()


@cache
def names_in(text: str) -> frozenset[str]:
    try:
        return frozenset(x.id for x in ast.walk(ast.parse(text)) if isinstance(x, ast.Name))
    except SyntaxError:
        return frozenset()


class Step(NamedTuple):
    text: str
    role: Role

    @property
    def names(self) -> frozenset[str]:
        return names_in(self.text)


@dataclass(eq=False)
class Source:
    """A function to call, or a script to vary."""

    id: str
    home: str = ""  # the path of the module whose names its steps see
    site: Site | None = None
    is_public: bool = True  # if not, a difference is only a lead
    is_scenario: bool = False
    expected: frozenset[str] = frozenset()  # errors that it raises as written


@dataclass(frozen=True, eq=False)
class Trial:
    source: Source
    data: Node
    steps: tuple[Step, ...]
    origin: Origin
    seconds: float  # of processor time for each of the original's steps
    shapes: Mapping[str, Shape] = field(default_factory=dict)  # of its data, by variable
    is_surveyed: bool = False
    least_items: int = FEWEST_ITEMS
    salt: int = 0  # gives the same input another pinned moment and random seed

    @cached_property
    def data_key(self) -> str:
        return dumps(self.data)

    @cached_property
    def key(self) -> str:
        steps = (step.text for step in self.steps)
        return "\n".join([self.source.id, self.data_key, *steps, "?" * self.is_surveyed])

    @property
    def name(self) -> object:
        """All that its observation depends on, alike in every run."""
        return self.key, self.source.site, self.origin.name, self.items, self.salt

    @cached_property
    def size(self) -> int:
        return recipes.size_of(self.data)

    @property
    def form(self) -> Form:
        shapes = {name: self.shapes.get(name) or Shape() for name in self.data.names}
        return Form(self.data.tag, fields=shapes, required=frozenset(shapes))

    @property
    def items(self) -> int:
        numbers = [abs(each) + 1 for each in self.data.children if type(each) is int]
        return min(MOST_ITEMS, max(self.least_items, len(self.data_key), *numbers))

    def encoded(
        self, seconds: float | None = None, steps: int | None = None, is_digested: bool = False
    ) -> str:
        # Shrinking must not move the clock, so a scenario's seed is its script's.
        basis = self.source.id if self.source.is_scenario else self.data_key
        # Only a global that is watched is put back, so an edit to one must not go unwatched.
        is_watched = self.is_surveyed or any(x.role is Role.EDIT_WORLD for x in self.steps)
        given = Input(
            data=self.data,
            steps=tuple(step.text for step in self.steps[:steps]),
            seed=zlib.crc32(basis.encode(), self.salt) >> 1,
            items=self.items,
            seconds=seconds or self.seconds,
            thorough=self.origin is Origin.REAL or is_watched or len(self.key) % THOROUGH == 0,
            survey=self.is_surveyed,
            is_hurried=self._is_hurried,
            is_digested=is_digested,
        )
        return codec.encode_after(self.data_key, given)

    @property
    def _is_hurried(self) -> bool:
        """Half of those that change something are, or whatever is kept for a time would expire."""
        changes = [x.text for x in self.steps if x.role in (*EDITS, Role.ADDED, Role.GUESSED)]
        return any(zlib.crc32(each.encode()) & 1 for each in changes[:1])

    def fresh(self, stem: str, taken: Iterable[str] = ()) -> str:
        """A name for a new variable."""
        used = {*self.data.names, *taken}.union(*(step.names for step in self.steps))
        return next(x for x in chain([stem], (f"{stem}{n}" for n in count(2))) if x not in used)

    def with_text(self, at: int, text: str) -> "Trial":
        """With that step reworded."""
        step = self.steps[at]._replace(text=text)
        return self.varied([*self.steps[:at], step, *self.steps[at + 1 :]])

    def varied(
        self, steps: Iterable[Step] | None = None, data: Mapping[str, Value] | None = None
    ) -> "Trial":
        """With these steps and this further data; data that no step names is dropped."""
        new = self.steps if steps is None else tuple(steps)
        used = frozenset[str]().union(*(step.names for step in new))
        fields = {x: each for x, each in {**self.data.fields, **(data or {})}.items() if x in used}
        origin = Origin.SCALED if self.origin is Origin.SCALED else Origin.MADE
        made = record(self.data.tag, None, fields)
        return replace(self, data=made, steps=new, origin=origin, is_surveyed=False)
