"""What was measured of one tree, and the sums that are read from it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

MODULE = "<module>"
IMPORT = "import"  # the library function that stands for all of the import system


@dataclass(frozen=True)
class Function:
    """A function, closure, lambda or module's top level; without a path, a library's function."""

    path: str | None
    name: str  # "Cart.total", "Cart.total.price_of", "re.match"
    first: int = 0
    last: int = 0
    target: str | None = None  # the outermost function that holds it, as PATH::NAME

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}" if self.path else self.name


@dataclass(frozen=True)
class Frame:
    function: Function
    line: int


@dataclass(frozen=True)
class Stack:
    frames: tuple[Frame, ...]  # the outermost first
    seconds: float
    samples: int

    @property
    def owner(self) -> Frame:
        """The project's innermost frame: what it asks of a library is its own cost."""
        return next(frame for frame in reversed(self.frames) if frame.function.path)


@dataclass(frozen=True)
class Site:
    """Something that one line did many times: a call into a library, or a query."""

    path: str
    line: int
    what: str
    count: int


@dataclass(frozen=True)
class Counts:
    calls: Mapping[Function, int] = field(default_factory=dict)
    hits: Mapping[Function, Mapping[int, int]] = field(default_factory=dict)  # by line; if hot
    distinct: Mapping[Function, int] = field(default_factory=dict)  # calls, of those that look pure
    library: tuple[Site, ...] = ()
    queries: tuple[Site, ...] = ()
    complete: bool = True  # False if counting stopped before the run did


@dataclass(frozen=True)
class Profile:
    """Shares are of the sampled time, from 0 to 1."""

    stacks: tuple[Stack, ...]
    runs: int = 1
    counts: Counts = field(default_factory=Counts)
    python: str = "3"  # its version, which decides what is quick and what a library does

    @cached_property
    def _sampled(self) -> float:
        return sum(stack.seconds for stack in self.stacks)

    @property
    def seconds(self) -> float:
        """Of one run."""
        return self._sampled / self.runs

    def share(self, stacks: Iterable[Stack]) -> float:
        return sum(stack.seconds for stack in stacks) / (self._sampled or 1)

    @cached_property
    def own(self) -> dict[Function, float]:
        """The largest first."""
        shares: dict[Function, float] = defaultdict(float)
        for stack in self.stacks:
            shares[stack.owner.function] += self.share([stack])
        return dict(Counter(shares).most_common())

    @cached_property
    def total(self) -> dict[Function, float]:
        """With all that each calls; the largest first."""
        shares: dict[Function, float] = defaultdict(float)
        for stack in self.stacks:
            for function in dict.fromkeys(frame.function for frame in stack.frames):
                shares[function] += self.share([stack])
        return dict(Counter(shares).most_common())

    @cached_property
    def heat(self) -> dict[tuple[str | None, int], float]:
        """By path and line, with all that the line calls."""
        shares: dict[tuple[str | None, int], float] = defaultdict(float)
        for stack in self.stacks:
            for place in {(frame.function.path, frame.line) for frame in stack.frames}:
                shares[place] += self.share([stack])
        return dict(shares)

    def within(self, targets: Collection[str]) -> list[Stack]:
        """The stacks that pass through any of these targets."""
        return [x for x in self.stacks if any(y.function.target in targets for y in x.frames)]

    def function_at(self, path: str, line: int) -> Function | None:
        """The innermost one that was run."""
        holders = (x for x in self.counts.calls if x.path == path and x.first <= line <= x.last)
        return min(holders, key=lambda x: (x.name == MODULE, x.last - x.first), default=None)
