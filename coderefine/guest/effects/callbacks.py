"""Calls to the functions that a caller handed in."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from ...wire.values import Value
from .effect import Events, events_of, is_overlap, is_subsequence, notes

_MAX_NODES = 2000  # of one call's arguments
_listeners: list[Events] = []


@functools.lru_cache(maxsize=200)  # a listener must be found again, to be removed
def noted(function: Any) -> Any:
    """The same function, with each call noted."""

    @functools.wraps(function)
    def callback(*args: Any, **kwargs: Any) -> Any:
        if notes.is_active:
            if "calls" in vars(noted):  # as the `noted` of a reproducer does
                vars(noted)["calls"].append(repr(args))
            for listener in _listeners:
                listener.add(_shown((*args, kwargs) if kwargs else args))
        return function(*args, **kwargs)

    vars(callback)["__noted__"] = function
    return callback


def _shown(arguments: tuple[Any, ...]) -> Any:
    """As they are now: they may change before the step ends."""
    if all(type(each) in (int, float, str, bool, type(None)) for each in arguments):
        return arguments
    encoding = importlib.import_module("..encoder", __package__)  # which imports this module
    try:
        return encoding.masks.text_of(encoding.Encoder({}, limit=_MAX_NODES).whole(arguments))
    except encoding.TooLarge:
        return [type(each).__name__ for each in arguments]


class Callbacks(Events):
    kind, aspect, verb = "callbacks", "the calls to its callback", "calls back"
    watch = ("calls = noted.calls = []",)
    place = "calls"

    def install(self) -> None:
        _listeners[:] = [self]

    def undo(self) -> bool:
        vars(noted).pop("calls", None)
        return True

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        if is_subsequence(events_of(new), events_of(old)):
            return "fewer-callback-calls"
        return "concurrency" if is_overlap(old, new, raised=raised) else None
