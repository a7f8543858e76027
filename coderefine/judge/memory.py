"""What earlier runs learnt of this very original, so that a later patch need not wait for it.

Only the original's answers are kept. Every difference is still confirmed on both trees afresh.
"""

import hashlib
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol

MAX_CHARACTERS = 30 << 20  # past this, the largest entries are left out


class Shelf(Protocol):
    """Where it lies between runs. One shelf serves one original, with one set of options."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, data: bytes) -> None: ...


class Memory:
    """Plain data by key. With no shelf, it holds nothing."""

    def __init__(
        self, name: str = "", shelf: Shelf | None = None, conceal: Callable[[str], str] = str
    ) -> None:
        """Nothing is kept that `conceal` would change."""
        self._name, self._shelf, self._conceal = name, shelf, conceal
        self._new: dict[str, Callable[[], object]] = {}

    @cached_property
    def _known(self) -> dict[str, str]:
        data = self._shelf.read(self._name) if self._shelf else None
        with suppress(ValueError, zlib.error):
            return dict(json.loads(zlib.decompress(data or b"")))
        return {}

    def get(self, *key: object) -> Any:
        return json.loads(self._known.get(_digest(key), "null")) if self._known else None

    def put(self, make: Callable[[], object], *key: object) -> None:
        """`make` is called only by `save`, and may then give None."""
        if self._shelf:
            self._new[_digest(key)] = make

    def wipe(self) -> None:
        self._new.clear()
        if self._shelf and self._known:
            self._known.clear()
            self._shelf.write(self._name, b"")

    def save(self) -> None:
        made = ((key, make()) for key, make in self._new.items())
        texts = ((key, json.dumps(value)) for key, value in made if value is not None)
        new = {key: text for key, text in texts if self._conceal(text) == text}
        self._new.clear()
        if self._shelf and new:
            self._known.update(new)
            size = sum(map(len, self._known.values()))
            for key in sorted(self._known, key=lambda each: -len(self._known[each])):
                size -= len(self._known.pop(key)) if size > MAX_CHARACTERS else 0
            self._shelf.write(self._name, zlib.compress(json.dumps(self._known).encode(), 1))


def _digest(key: object) -> str:
    return hashlib.blake2b(ascii(key).encode(), digest_size=16).hexdigest()
