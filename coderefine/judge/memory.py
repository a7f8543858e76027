"""What earlier runs learnt of this very original, so that a later patch need not wait for it.

Only the original's answers are kept. Every difference is still confirmed on both trees afresh.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Protocol

MAX_CHARACTERS = 30 << 20  # past this, the largest entries are left out
_BETWEEN_ENTRIES = "\n\n"


class Shelf(Protocol):
    """Where it lies between runs. One shelf serves one original, with one set of options."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, data: bytes) -> None: ...


class Memory:
    """Lines of JSON, by key. With no shelf, it holds nothing."""

    def __init__(
        self, name: str = "", shelf: Shelf | None = None, conceal: Callable[[str], str] = str
    ) -> None:
        """Nothing is kept that `conceal` would change."""
        self._name, self._shelf, self._conceal = name, shelf, conceal
        self._new: dict[str, Callable[[], Iterable[str]]] = {}

    @cached_property
    def _known(self) -> dict[str, str]:
        data = self._shelf.read(self._name) if self._shelf else None
        with suppress(ValueError, zlib.error):
            entries = zlib.decompress(data or b"").decode().split(_BETWEEN_ENTRIES)
            return dict(each.split("\n", 1) for each in entries)
        return {}

    @property
    def is_empty(self) -> bool:
        return not self._known

    def get(self, *key: object) -> list[str]:
        text = self._known.get(_digest(key)) if self._known else None
        return text.split("\n") if text else []

    def put(self, make: Callable[[], Iterable[str]], *key: object) -> None:
        """`make` is called only by `save`."""
        if self._shelf:
            self._new[_digest(key)] = make

    def wipe(self) -> None:
        self._new.clear()
        if self._shelf and self._known:
            self._known.clear()
            self._shelf.write(self._name, b"")

    def save(self) -> None:
        texts = ((key, "\n".join(make())) for key, make in self._new.items())
        new = {key: text for key, text in texts if text and self._conceal(text) == text}
        self._new.clear()
        if self._shelf and new:
            self._known.update(new)
            size = sum(map(len, self._known.values()))
            for key in sorted(self._known, key=lambda each: -len(self._known[each])):
                size -= len(self._known.pop(key)) if size > MAX_CHARACTERS else 0
            text = _BETWEEN_ENTRIES.join(map("\n".join, self._known.items()))
            self._shelf.write(self._name, zlib.compress(text.encode(), 1))


def _digest(key: object) -> str:
    return hashlib.blake2b(ascii(key).encode(), digest_size=16).hexdigest()
