"""What a kind of value provides. Encoding and building run in the guest; the rest on the host."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from ...wire.values import ITSELF, Node, Value
from ..effects.effect import NO_DIFFERENCE

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

AreAlike = Callable[[str, str], bool]  # of two views that were taken by themselves, as text


class Unbuildable(Exception):
    """The object has no recipe."""


class Speller(Protocol):
    """Writes values as Python."""

    is_brief: bool  # only to be read, not run

    def spell(self, value: Value) -> str: ...

    def items(self, values: Sequence[Value]) -> str: ...

    def name(self, name: str) -> str:
        """An expression for "module:qualified.name", importing what it needs."""

    def variable(self, stem: str, expression: str, label: int = 0) -> str:
        """Assign to a new variable, in a statement that comes before the one being spelled."""

    def statement(self, text: str) -> None: ...


class Cell(NamedTuple):
    """What may stand in one column of an array or table."""

    tag: str | None  # None for whatever was seen there
    bits: int | None = None
    missing: tuple[Value, ...] = ()  # what may stand for a missing value


class Kind:
    tags: tuple[str, ...] = ()
    library = ""  # what building one imports, if that is slow
    # Tags whose children may be dropped, repeated and reordered, as a list's may.
    collections: tuple[str, ...] = ()
    # Tags whose children have names, and vary each by itself.
    records: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # fields that say what a record is, which scaling leaves alone
    # Tags whose values are drawn whole, by `vary`.
    scalars: tuple[str, ...] = ()

    def handles(self, cls: type) -> bool:
        return False

    def is_mutable(self, value: Any) -> bool:
        """Whether it matters that two of these are one object."""
        return True

    def encode(self, value: Any, encoder: Encoder) -> Node:
        return encoder.opaque(value)

    def build(self, node: Node, builder: Builder) -> Any:
        raise Unbuildable(node.tag)

    def vary(self, node: Node, random: Random) -> Node:
        """Another value of the same type. `node` may have no children, if none was seen."""
        return node

    def variants(self, node: Node) -> Sequence[Node]:
        """For a record: what else its fields may hold, though no real call may show it."""
        return ()

    def cells(self, node: Node) -> Any:
        """For rows of a fixed layout: a Cell, or nested lists of them."""
        return None

    def layouts(self, node: Node, used: Collection[str]) -> Sequence[str]:
        """Statements that leave the same data in `{0}`, held in another way. `used` are the
        attributes that the original reads, which tell what it may rely on. An empty text keeps
        the ways of one kind in step."""
        return ()

    def overwriting(self, node: Node) -> str:
        """A statement that writes to the cells of `{0}`, and so to whatever shares them."""
        return ""

    def identity(self, node: Node) -> Any:
        """What must be equal in two nodes of one tag, beside their children."""
        return node.detail

    def is_compared_whole(self, old: Node, new: Node) -> bool:
        """Whether `excuse` decides on these two of one tag, and not a walk through their parts."""
        return False

    def excuse(self, old: Node, new: Node, are_alike: AreAlike) -> str | None:
        """NO_DIFFERENCE, or the waiver that would excuse the difference, if any does."""
        return NO_DIFFERENCE

    def part(self, node: Node, at: int, speller: Speller) -> str:
        """An expression for a child, with ITSELF standing for the node."""
        if not node.names:
            return f"list({ITSELF})[{at}]"
        name = node.names[at]
        return name if ITSELF in name else f"{ITSELF}.{name}"

    def spell(self, node: Node, speller: Speller) -> str:
        if not speller.is_brief:
            raise Unbuildable(node.tag)
        shown = " ".join(
            filter(None, [short(node.detail or node.tag), speller.items(node.children)])
        )
        return f"<{shown}>"


def short(name: object) -> str:
    """A class's or function's name, without its module."""
    return str(name).rpartition(":")[-1]


_T = TypeVar("_T")


def per_class(function: Callable[[type], _T]) -> Callable[[type], _T]:
    return functools.cache(function)
