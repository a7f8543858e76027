"""Iterators and callbacks that are handed to the target, and notice how it uses them."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import Any, Callable


class Feed:
    """A one-shot iterator that counts what was taken from it."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = iter(items)
        self.taken = 0

    def __iter__(self) -> Feed:
        return self

    def __next__(self) -> Any:
        item = next(self._items)
        self.taken += 1
        return item


class Spy:
    """Reports each call, then makes it."""

    __slots__ = ("__wrapped__", "_report", "name")

    def __init__(self, name: str, function: Any, report: Callable[[str, Any], None]) -> None:
        self.name = name
        self.__wrapped__ = function
        self._report = report

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._report(self.name, (args, kwargs) if kwargs else args)
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return bool(self.__wrapped__ == getattr(other, "__wrapped__", other))

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def pure_callback(answers: list[Any]) -> Callable[..., Any]:
    """A function that picks its answer by its arguments. With no answers it is the identity."""

    def callback(*args: Any, **kwargs: Any) -> Any:
        if not answers:
            return args[0] if args else None
        text = repr(args)
        return answers[0 if " at 0x" in text else zlib.crc32(text.encode()) % len(answers)]

    return callback
