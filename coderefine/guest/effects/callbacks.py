"""Calls to the functions and mocks that a caller handed in."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable
from typing import Any

from ...wire.values import Value
from .. import masks, pins
from .effect import Events, events_of, is_overlap, is_subsequence, notes, when_imported

# Of one call's arguments; and beyond that, of all an input's calls. A callback that is given a
# growing list each time would otherwise cost the square of its length.
_CALL_NODES, _SPARE_NODES = 2000, 100_000
_SIZED = (list, tuple, dict, set, str, bytes)
_listeners: list[Events] = []
_given_to_mocks: dict[int, tuple[Any, Any]] = {}


class _Spare:
    nodes = _SPARE_NODES


@functools.lru_cache(maxsize=200)  # a listener must be found again, to be removed
def noted(function: Any) -> Any:
    """The same function, with each call noted."""

    @functools.wraps(function)
    def callback(*args: Any, **kwargs: Any) -> Any:
        if notes.is_active:
            if "calls" in vars(noted):  # as the `noted` of a reproducer does
                vars(noted)["calls"].append(repr(args))
            for listener in _listeners:
                listener.add(shown((*args, kwargs) if kwargs else args))
        return function(*args, **kwargs)

    vars(callback)["__noted__"] = function
    return callback


def _is_plain(arguments: Iterable[Any]) -> bool:
    return all(type(each) in (int, float, str, bool, type(None)) for each in arguments)


def shown(arguments: tuple[Any, ...]) -> Any:
    """As they are now: they may change before the step ends."""
    if _is_plain(arguments):
        return arguments
    encoding = importlib.import_module("..encoder", __package__)  # which imports this module
    encoder = encoding.Encoder({}, limit=(limit := _CALL_NODES + _Spare.nodes))
    encoder.is_mid_step = True
    try:
        return masks.text_of(encoder.whole(arguments))
    except Exception:  # too large, or it fails when looked into
        return [(type(x).__name__, len(x) if type(x) in _SIZED else None) for x in arguments]
    finally:
        _Spare.nodes = max(0, _Spare.nodes - max(0, limit - encoder.room - _CALL_NODES))


def given_to_mock(call: Any) -> Any:
    """What `shown` made of its arguments then; None if they were plain.

    A mock keeps the very objects that it was given, and their `repr` may say little.
    """
    *_, keywords = call
    _, given = _given_to_mocks.get(id(keywords), (None, None))
    return given


def _watch_mocks(module: Any) -> None:
    record = module.CallableMixin._increment_mock_call

    def recording(mock: Any, /, *args: Any, **kwargs: Any) -> None:
        record(mock, *args, **kwargs)
        if notes.is_active and not pins.really_wait and not _is_plain((*args, *kwargs.values())):
            _, keywords = mock.call_args  # its parents' records share this dict
            _given_to_mocks[id(keywords)] = keywords, shown((*args, kwargs) if kwargs else args)

    module.CallableMixin._increment_mock_call = recording


class Callbacks(Events):
    kind, aspect, verb = "callbacks", "the calls to its callback", "calls back"
    watch = ("calls = noted.calls = []",)
    place = "calls"

    def install(self) -> None:
        _listeners[:] = [self]
        for name in ("unittest.mock", "mock.mock"):
            when_imported(name, _watch_mocks)

    def undo(self) -> bool:
        vars(noted).pop("calls", None)
        _given_to_mocks.clear()
        _Spare.nodes = _SPARE_NODES
        return True

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        if is_subsequence(events_of(new), events_of(old)):
            return "fewer-callback-calls"
        return "concurrency" if is_overlap(old, new, raised=raised) else None
