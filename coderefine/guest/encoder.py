"""Turns live objects into values. What each class becomes is up to its kind, in `values/`."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from typing import Any

from ..wire import observation
from ..wire.digests import digest
from ..wire.observation import BlindSpot, Hidden
from ..wire.values import REF, Node, Value
from . import masks, values
from .values.kind import Unbuildable

MAX_NODES = 400_000
MAX_DEPTH = 40  # what lies deeper is listed after the rest, so that no reader's stack overflows
MAX_RECIPE_DEPTH = 60
MAX_HIDDEN_NODES = 30_000
MAX_BITS = 2000  # JSON refuses much longer integers

_AS_IS = frozenset({float, bool, str, type(None)})
_LEAST, _MOST = -(1 << MAX_BITS), 1 << MAX_BITS
_BUILTINS = id(vars(builtins))


class TooLarge(Exception):
    pass


class Encoder:
    """One look at a group of objects. Those met twice get a label, so sharing is kept."""

    def __init__(
        self, known: Mapping[int, str], *, recipe: bool = False, limit: int = MAX_NODES
    ) -> None:
        """`known` holds the objects that are given by name."""
        self.known, self.is_recipe, self.room = known, recipe, limit
        self.shows_private = recipe
        self.items = 0  # if any, iterators may be used up and objects asked what they hold
        # The answers that the current value lies within: of an object's class, or an iterator's.
        self.asking: list[type | None] = []
        self.askable: dict[type, int] = {}  # objects that were met, and had more to tell
        self.raised: BaseException | None = None  # whose message and cause are told apart from this
        self.patience = 0.2  # seconds left for waiting on other threads
        self.is_mid_step = False  # whether the project's code is waiting for this look to end
        self.is_unfinished = False  # whether doing so would show more
        self.blind_spots: list[BlindSpot] = []
        self.depth = 0
        self._hidden: list[tuple[str, Mapping[str, Any]]] = []
        self._seen: dict[int, tuple[Any, Node | None]] = {}
        self._labels: dict[int, int] = {}
        self._deferred: list[Any] = []

    def whole(self, value: Any) -> Value:
        """With the far ends of long chains, which `encode` leaves as refs."""
        encoded = self.encode(value)
        if not self._deferred:
            return encoded
        rest = [self._describe(each, id(each)) for each in self._deferred]
        self._deferred.clear()
        return Node("deep", None, [encoded, *rest])

    def encode(self, value: Any) -> Value:
        cls = type(value)
        if cls in _AS_IS or (cls is int and _LEAST < value < _MOST):
            return value
        key = id(value)
        if key in self.known:
            return Node("name", self.known[key])
        if key == _BUILTINS:  # any namespace may lead there, and our own probes live in it
            return Node("name", "builtins:__dict__")
        if key in self._seen:
            return self._ref(key)
        self._seen[key] = (value, None)
        if self.depth < (MAX_RECIPE_DEPTH if self.is_recipe else MAX_DEPTH):
            return self._describe(value, key)
        if self.is_recipe:
            raise Unbuildable
        self._deferred.append(value)
        return self._ref(key)

    def all(self, items: Iterable[Any]) -> list[Value]:
        found = list(items)
        self.room -= len(found) + 1
        if self.room < 0:
            raise TooLarge
        for at, each in enumerate(found):  # as `encode` begins, which spares most of its calls
            cls = type(each)
            if cls not in _AS_IS and not (cls is int and _LEAST < each < _MOST):
                found[at] = self.encode(each)
        return found

    def fields(self, tag: str, detail: Any, fields: Mapping[str, Any]) -> Node:
        return Node(tag, detail, self.all(fields.values()), list(fields))

    def _describe(self, value: Any, key: int) -> Value:
        """`key` is its `id`, which is dear to ask for while an audit hook listens."""
        kind = values.kind_of(type(value))
        self.depth += 1
        try:
            node = kind.encode(value, self)
        finally:
            self.depth -= 1
        node.label = self._labels.get(key, 0)
        if node.label or kind.is_mutable(value):
            self._seen[key] = (value, node)
        else:
            del self._seen[key]
        return node

    def _ref(self, key: int) -> Node:
        if key not in self._labels:
            self._labels[key] = len(self._labels) + 1
            _, node = self._seen[key]
            if node is not None:
                node.label = self._labels[key]
        return Node(REF, self._labels[key])

    def opaque(self, value: Any) -> Node:
        """For what can be neither rebuilt nor looked into."""
        self.blind(observation.OPAQUE, type(value).__name__)
        return Node("opaque", type(value).__name__)

    def blind(self, why: str, what: str, probe: int = -1) -> None:
        if self.is_recipe:
            raise Unbuildable
        self.blind_spots.append(BlindSpot(why, what, "", probe))

    def only_seen(self) -> None:
        """For what can be compared, though not rebuilt."""
        if self.is_recipe:
            raise Unbuildable

    def hide(self, owner: str, state: Mapping[str, Any]) -> None:
        self._hidden.append((owner, state))

    def hidden(self) -> list[Hidden]:
        """Digests of the private state of all that was encoded."""
        if not self._hidden:
            return []
        # Private state that holds one of the caller's objects differs from that which holds a copy.
        outer = {key: f"outer:{at}" for at, key in enumerate(self._seen)}
        outer.update(self.known)
        texts: dict[tuple[str, str], list[str]] = {}
        rooms: dict[tuple[str, str], int] = {}  # one each, or a new attribute would starve the rest
        for owner, state in self._hidden:
            for name, value in state.items():
                inner = Encoder(outer, limit=max(rooms.get((owner, name), MAX_HIDDEN_NODES), 50))
                texts.setdefault((owner, name), []).append(inner.private_text(value))
                rooms[owner, name] = inner.room
        return [Hidden(*place, digest("".join(each))) for place, each in texts.items()]

    def private_text(self, value: Any) -> str:
        self.shows_private = True
        try:
            return masks.text_of(self.whole(value))
        except TooLarge:
            return observation.TOO_LARGE
