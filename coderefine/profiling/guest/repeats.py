"""Notices a function that is asked the same thing again and again, and answers the same."""

from __future__ import annotations

import inspect
from types import CodeType, FrameType

_NOT_PLAIN_CALLS = (
    inspect.CO_GENERATOR
    | inspect.CO_COROUTINE
    | inspect.CO_ASYNC_GENERATOR
    | inspect.CO_VARARGS
    | inspect.CO_VARKEYWORDS
)
_ATOMS = (str, bytes, int, float, bool, type(None), type)
_LONGEST = 50  # items of a container that are worth comparing
_DEEPEST = 3


class _NotPlain(Exception):
    pass


class Repeats:
    def __init__(self, code: CodeType) -> None:
        self._names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self._pure = not code.co_flags & _NOT_PLAIN_CALLS and not code.co_name.startswith("<")
        self._running: dict[int, object] = {}  # the arguments, by the frame's id
        self._answers: dict[object, object] = {}

    def called(self, frame: FrameType) -> None:
        if not self._pure:
            return
        values = frame.f_locals
        try:
            self._running[id(frame)] = tuple(
                id(values[name]) if name in ("self", "cls") else _key(values[name])
                for name in self._names
            )
        except (_NotPlain, KeyError):
            self._pure = False

    def returned(self, frame: FrameType, value: object) -> None:
        if self._pure and id(frame) in self._running:
            try:
                answer = _key(value)
                known = self._answers.setdefault(self._running.pop(id(frame)), answer)
                self._pure = known == answer
            except _NotPlain:
                self._pure = False

    def distinct(self) -> int | None:
        """How many different calls it had; None unless it looks pure."""
        # One that only ever returns None is called for its effects.
        answers = any(answer != _key(None) for answer in self._answers.values())
        return len(self._answers) if self._pure and answers else None


def _key(value: object, depth: int = 0) -> object:
    """Compares by value without running any of the project's code."""
    kind = type(value)
    if any(kind is atom for atom in _ATOMS):
        return kind, value
    if isinstance(value, (tuple, list, frozenset)) and kind.__module__ == "builtins":
        if len(value) > _LONGEST or depth == _DEEPEST:
            raise _NotPlain
        return kind, tuple(_key(item, depth + 1) for item in value)
    raise _NotPlain
