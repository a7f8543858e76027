"""Rebuilds dataclasses from JSON, checking each value against its field's type."""

import dataclasses
import functools
import types
import typing
from typing import Any, TypeVar

T = TypeVar("T")
_hints = functools.cache(typing.get_type_hints)


def rebuild(kind: type[T], data: object) -> T:
    """Unknown fields are ignored, as later versions may add some. Raises ValueError."""
    return typing.cast(T, _value(kind, data, kind.__name__.lower()))


def _value(kind: Any, data: object, name: str) -> object:
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if data is None else _value(args[0], data, name)
    if origin is tuple and isinstance(data, list | tuple):
        kinds = [args[0]] * len(data) if args[-1] is ... else args
        if len(kinds) == len(data):
            return tuple(_value(x, item, name) for x, item in zip(kinds, data, strict=True))
    elif isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(data, dict):
        hints = _hints(kind)
        values = {key: _value(hints[key], item, key) for key, item in data.items() if key in hints}
        try:
            return kind(**values)
        except TypeError:
            raise ValueError(f"`{name}` lacks a field") from None
    elif type(data) is kind or (kind is float and type(data) is int):
        return data
    raise ValueError(f"`{name}` has the wrong type")
