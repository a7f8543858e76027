"""Calls to the functions and mocks that a caller handed in."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable
from typing import Any

from ...wire.values import Value
from .. import masks, pins
from .effect import (
    NO_DIFFERENCE,
    Change,
    Effect,
    Events,
    notes,
    waivers_for_calls,
    when_imported,
)

# Of one call's arguments; and beyond that, of all an input's calls. A callback that is given a
# growing list each time would otherwise cost the square of its length.
_CALL_NODES, _SPARE_NODES = 2000, 100_000
_SIZED = (list, tuple, dict, set, str, bytes)
_listeners: list[Events] = []
_MAX_HANDED = 50
_numbers: dict[Any, int] = {}  # of the input's callbacks
_handed: dict[int, tuple[Any, Any]] = {}  # containers that they were given, and as what
_mocks_called: list[tuple[int, str]] = []  # the id of each call's outermost mock, and its name
_given_to_mocks: dict[int, tuple[Any, Any]] = {}


class _Spare:
    nodes = _SPARE_NODES


def noted(function: Any) -> Any:
    """The same function, with each call noted."""
    callback = _noting(function)
    _numbers.setdefault(callback, len(_numbers) + 1)
    return callback


@functools.lru_cache(maxsize=200)  # a listener must be found again, to be removed
def _noting(function: Any) -> Any:
    @functools.wraps(function)
    def callback(*args: Any, **kwargs: Any) -> Any:
        if notes.is_active:
            if "calls" in vars(noted):  # as the `noted` of a reproducer does
                vars(noted)["calls"].append(repr(args))
            told, number = shown((*args, kwargs) if kwargs else args), _numbers.get(callback, 1)
            _note_reuse((*args, *kwargs.values()))
            for listener in _listeners:
                listener.add(told if number == 1 else (f"callback {number}", told))
        return function(*args, **kwargs)

    vars(callback)["__noted__"] = function
    return callback


def _note_reuse(arguments: Iterable[Any]) -> None:
    for each in arguments if len(_handed) < _MAX_HANDED else ():
        if type(each) in (list, dict, set) and len(each) < _CALL_NODES:
            _handed.setdefault(id(each), (each, each.copy()))


def _has_changed(container: Any, copy: Any) -> bool:
    try:
        return bool(container != copy)
    except Exception:  # it holds another array, say
        return True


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
        if not notes.is_active or pins.really_wait:
            return
        outermost = mock
        while outermost._mock_new_parent is not None:
            outermost = outermost._mock_new_parent
        _mocks_called.append((id(outermost), mock._extract_mock_name()))
        if not _is_plain((*args, *kwargs.values())):
            _, keywords = mock.call_args  # its parents' records share this dict
            _given_to_mocks[id(keywords)] = keywords, shown((*args, kwargs) if kwargs else args)

    module.CallableMixin._increment_mock_call = recording


class Callbacks(Events):
    kind, aspect, verb = "callbacks", "the calls to its callback", "calls back"
    watch = ("calls = noted.calls = []; given = noted.given = []",)
    place = "calls"

    def install(self) -> None:
        _listeners[:] = [self]
        for name in ("unittest.mock", "mock.mock"):
            when_imported(name, _watch_mocks)

    def undo(self) -> bool:
        vars(noted).pop("calls", None)
        _given_to_mocks.clear()
        _numbers.clear()
        _Spare.nodes = _SPARE_NODES
        return True

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        return waivers_for_calls(old, new, raised=raised)


class Reuse(Effect):
    """A callback may keep what it is given, so the project must not go on to change that."""

    kind, aspect = "reuse", "what becomes of its callback's arguments"
    verb, watch = "goes on to change this many:", Callbacks.watch

    def start(self, *, thorough: bool) -> None:
        _handed.clear()

    def changes(self) -> Iterable[Change]:
        count = sum(_has_changed(*each) for each in _handed.values())
        _handed.clear()
        return [Change("", count, "given")] if count else ()

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        return NO_DIFFERENCE if (new or 0) <= (old or 0) else None


class MockOrder(Effect):
    """Each mock tells of its own calls, and none of how they fall between another's."""

    kind, aspect, verb = "mocks", "the calls to its mocks", "calls"
    watch = (
        "import unittest.mock; order = []; mocks = unittest.mock.CallableMixin",
        "real_call = mocks._increment_mock_call",
        "mocks._increment_mock_call = lambda mock, /, *args, **kwargs: "
        "order.append(mock._extract_mock_name()) or real_call(mock, *args, **kwargs)",
    )
    unwatch = "mocks._increment_mock_call = real_call"

    def start(self, *, thorough: bool) -> None:
        _mocks_called.clear()

    def changes(self) -> Iterable[Change]:
        are_several = len({outermost for outermost, _ in _mocks_called}) > 1
        called = [name for _, name in _mocks_called[:_CALL_NODES]]
        _mocks_called.clear()
        return [Change("", called, "order")] if are_several else ()

    def excuse(self, old: Value, new: Value, *, raised: bool) -> str | None:
        # What else differs shows in a mock's own calls.
        is_reordered = "concurrency" in (waivers_for_calls(old, new, raised=False) or "")
        return "concurrency" if is_reordered else NO_DIFFERENCE
