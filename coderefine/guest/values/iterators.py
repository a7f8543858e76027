"""Iterators, which are compared by what they go on to yield."""

from __future__ import annotations

import gc
import inspect
import itertools
import types
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ...wire import observation
from ...wire.values import ITSELF, Node
from .. import errors, loop, names, project
from ..effects.effect import NO_DIFFERENCE
from .kind import AreAlike, Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

LAZY, ASYNC_LAZY, AWAITABLE, MANAGER, ASYNC_MANAGER = (
    "iterator",
    "async iterator",
    "awaitable",
    "manager",
    "async manager",
)
_MESSAGE = "message"  # of the error with which one ends
_ITERABLES: Any = ([], (), range(0), "", "é", b"")
_COPYABLE = {type(iter(each)) for each in _ITERABLES}
(_GROUP,) = (type(group) for _, group in itertools.groupby([0]))
_FEEDING = {_GROUP, types.GeneratorType, filter}
_MAX_NESTING, _MAX_FED = 3, 100_000


class Feed:
    """A one-shot iterator that counts what was taken from it."""

    def __init__(self, items: list[Any]) -> None:
        self.items, self.taken = items, 0

    def __iter__(self) -> Feed:
        return self

    def __next__(self) -> Any:
        if self.taken >= len(self.items):
            raise StopIteration
        self.taken += 1
        return self.items[self.taken - 1]


def tag_of(cls: type) -> str | None:
    if cls.__module__ == "contextlib" and "Generator" in cls.__name__:
        return ASYNC_MANAGER if hasattr(cls, "__aenter__") else MANAGER
    if cls.__name__ == "coroutine":
        return AWAITABLE
    if names.written_in_python(cls) and project.is_project_class(cls):
        if not names.is_private(cls.__name__):
            return None  # a public class is more than its items
    elif hasattr(cls, "read") or project.package_of(cls) in ("sqlite3", "psycopg", "sqlalchemy"):
        return None
    return ASYNC_LAZY if hasattr(cls, "__anext__") else LAZY if hasattr(cls, "__next__") else None


class Iterators(Kind):
    """`iter` is the recipe of one over its children, and `feed` the view of that."""

    tags = ("iter", "feed", LAZY, ASYNC_LAZY, AWAITABLE, MANAGER, ASYNC_MANAGER, _MESSAGE)
    collections = ("iter",)

    def handles(self, cls: type) -> bool:
        return tag_of(cls) is not None

    def encode(self, value: Any, encoder: Encoder) -> Node:
        cls = type(value)
        if encoder.is_recipe and cls in _COPYABLE:
            make, args, *position = value.__reduce__()
            rest = itertools.islice(make(*args), next(iter(position), 0), _MAX_FED)
            return Node("iter", None, encoder.all(rest))
        encoder.only_seen()
        if cls is Feed:
            return Node("feed", None, [len(value.items) - value.taken], [f"len(list({ITSELF}))"])
        tag = tag_of(cls) or LAZY
        encoder.is_unfinished = True
        if not encoder.items:
            return Node(tag)
        if encoder.asking.count(None) >= _MAX_NESTING:
            return encoder.opaque(value)
        return Node(tag, None, ask(encoder, items_of(tag, value)))

    def build(self, node: Node, builder: Builder) -> Any:
        items = builder.all(node.children)
        return Feed(items) if builder.is_watched else iter(items)

    def is_compared_whole(self, old: Node, new: Node) -> bool:
        return old.tag == _MESSAGE

    def excuse(self, old: Node, new: Node, are_alike: AreAlike) -> str | None:
        return NO_DIFFERENCE if old.detail == new.detail else "messages"

    def part(self, node: Node, at: int, speller: Speller) -> str:
        if node.tag == LAZY:
            return f"list({speller.name('itertools:islice')}({ITSELF}, {at + 1}))[{at}]"
        return super().part(node, at, speller)

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "iter":
            return f"iter([{speller.items(node.children)}])"
        if node.tag == "feed":
            return f"<an iterator with {speller.items(node.children)} left>"
        return super().spell(node, speller)


def items_of(tag: str, value: Any) -> Iterator[Any]:
    """All that using it up gives."""
    if tag == LAZY:
        result = yield from value
        yield from [result] * (result is not None)
    elif tag == ASYNC_LAZY:
        try:
            while True:
                yield loop.run(value.__anext__())
        except StopAsyncIteration:
            return
    elif tag == AWAITABLE:
        if inspect.getcoroutinestate(value) == inspect.CORO_CREATED:
            yield loop.run(value)
    elif hasattr(value, "args"):  # a context manager that was never entered
        yield value.__enter__() if tag == MANAGER else loop.run(value.__aenter__())
        leave = (None, None, None)
        yield value.__exit__(*leave) if tag == MANAGER else loop.run(value.__aexit__(*leave))


def _lasting(item: Any) -> Any:
    """A group of `groupby` is emptied as soon as the next is taken."""
    if type(item) is tuple and not _FEEDING.isdisjoint(map(type, item)):
        return tuple(map(_lasting, item)) if any(map(_is_group, item)) else item
    return iter(list(itertools.islice(item, _MAX_FED))) if _is_group(item) else item


def _is_group(item: Any) -> bool:
    """Or draws on one."""
    if type(item) not in _FEEDING:
        return False
    held = (
        item.gi_frame.f_locals.values()
        if getattr(item, "gi_frame", None)
        else gc.get_referents(item)
    )
    return _GROUP in map(type, (item, *held))


def ask(encoder: Encoder, items: Iterable[Any], owner: type | None = None) -> list[Any]:
    """Encode what the project's code gives when asked, and how it fails."""
    taken: list[Any] = []
    said: list[Node] = []
    try:
        taken += map(_lasting, itertools.islice(items, encoder.items))
    except Exception as error:
        taken.append(type(error))
        if errors.is_on_purpose(error):
            said.append(Node(_MESSAGE, errors.message_of(error)))
    if len(taken) >= encoder.items:
        encoder.blind(observation.ENDLESS, f"more than {encoder.items:,} items")
    encoder.asking.append(owner)
    try:
        return [*encoder.all(taken), *said]
    finally:
        encoder.asking.pop()
