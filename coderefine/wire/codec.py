"""Turns messages into lines of JSON and back, checking each field against its type."""

from __future__ import annotations

import sys
import typing
from typing import Any, Callable, TypeVar

from . import messages, observation
from .values import SCALAR_TAGS, dumps, loads, loads_trusted

T = TypeVar("T")
Decoder = Callable[[Any], Any]

_TYPES = {
    name: kind
    for module in (messages, observation)
    for name, kind in vars(module).items()
    if hasattr(kind, "_fields")
}
_decoders: dict[Any, Decoder] = {}


def encode(message: Any) -> str:
    return dumps((type(message).__name__, message))


def encode_after(first: str, message: Any) -> str:
    """As `encode`, given the text of its first field, which may be long."""
    _, *rest = message
    return f'["{type(message).__name__}",[{first},{dumps(rest)[1:]}]'


def decode(line: str, *, trusted: bool = False) -> Any:
    """Raises ValueError if it is no message."""
    try:
        name, fields = (loads_trusted if trusted else loads)(line)
        return _decoder(_TYPES[name])(fields)
    except (TypeError, KeyError, RecursionError) as error:
        raise ValueError(f"not a message: {error!r}") from None


def _decoder(kind: Any) -> Decoder:
    if kind not in _decoders:
        _decoders[kind] = lambda data: _decoders[kind](data)  # for types that contain themselves
        _decoders[kind] = _new_decoder(kind)
    return _decoders[kind]


def _new_decoder(kind: Any) -> Decoder:
    origin = typing.get_origin(kind)
    if kind is Any:
        return lambda data: data
    if isinstance(kind, (str, typing.ForwardRef)):
        return _decoder(_TYPES[kind if isinstance(kind, str) else kind.__forward_arg__])
    if origin is tuple:
        return _of_tuple(next(iter(typing.get_args(kind))))
    if origin is not None:  # Optional
        inner = _decoder(next(iter(typing.get_args(kind))))
        return lambda data: None if data is None else inner(data)
    return _of_message(kind) if hasattr(kind, "_fields") else _of_scalar(kind)


def _of_tuple(item: Any) -> Decoder:
    inner, exact = _decoder(item), {item} if item in (int, str) else set()

    def decoded(data: Any) -> Any:
        if type(data) is not list:
            raise TypeError("a list was expected")
        is_ready = not data or exact.issuperset(map(type, data))
        return tuple(data if is_ready else map(inner, data))

    return decoded


def _of_message(kind: Any) -> Decoder:
    hints = typing.get_type_hints(kind, vars(sys.modules[kind.__module__]))
    parts = [_decoder(hints[name]) for name in kind._fields]
    nested = [(at, parts[at]) for at, x in enumerate(kind._fields) if hints[x] not in SCALAR_TAGS]
    sound: set[tuple[type, ...]] = set()  # the types of fields that have passed before

    def decoded(data: Any) -> Any:
        if type(data) is not list or len(data) != len(parts):
            raise TypeError(f"a {kind.__name__} was expected")
        types = tuple(map(type, data))
        for at, part in nested if types in sound else enumerate(parts):
            data[at] = part(data[at])
        sound.add(types)
        return tuple.__new__(kind, data)

    return decoded


def _of_scalar(kind: type) -> Decoder:
    allowed = (int, float) if kind is float else (kind,)

    def decoded(data: Any) -> Any:
        if type(data) not in allowed:
            raise TypeError(f"a {kind.__name__} was expected")
        return data

    return decoded
