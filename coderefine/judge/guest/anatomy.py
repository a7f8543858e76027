"""Looks inside objects without running any of their own code."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import linecache
import os
import types
from typing import Any

from . import names

_VALUE_HOMES = {"datetime", "zoneinfo", "re", "ipaddress", "time", "typing", "operator"}


@functools.cache
def layout(cls: type) -> tuple[type, list[tuple[str, Any]], set[str], bool]:
    """A class's built-in base, its slots, its cached properties, and whether it is immutable."""
    base = next(each for each in cls.__mro__ if not names.written_in_python(each))
    slots, cached = [], set()
    for each in cls.__mro__:
        for name, member in vars(each).items():
            if type(member) is types.MemberDescriptorType and names.written_in_python(each):
                slots.append((name, member))
            elif type(member).__name__.lower().replace("_", "").endswith("cachedproperty"):
                cached.add(name)
    frozen = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
    frozen = frozen or cls.__setattr__.__name__ == "_frozen_setattrs"
    frozen = frozen or base in (tuple, frozenset, str, int, float, bytes)
    return base, slots, cached, frozen or cls.__module__.partition(".")[0] in _VALUE_HOMES


def state_of(value: Any) -> dict[str, Any]:
    cls: Any = type(value)
    _, slots, cached, _ = layout(cls)
    state = {key: item for key, item in names.attributes(value).items() if key not in cached}
    for name, slot in slots:
        try:
            state[name] = slot.__get__(value)
        except AttributeError:
            continue
    return state


def lambda_source(code: types.CodeType) -> str | None:
    """Its text, if it stands alone on its line and would mean the same anywhere."""
    if code.co_name != "<lambda>":
        return None
    line = linecache.getline(code.co_filename, code.co_firstlineno)
    if line.count("lambda") != 1:
        return None
    text = line[line.index("lambda") :][:200]
    for end in range(len(text), 0, -1):
        with contextlib.suppress(SyntaxError):
            node = ast.parse(text[:end], mode="eval").body
            if isinstance(node, ast.Lambda):
                used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
                return None if used - {*code.co_varnames, *dir(builtins)} else ast.unparse(node)
    return None


def is_filled(cell: Any) -> bool:
    try:
        cell.cell_contents  # noqa: B018
    except ValueError:
        return False
    return True


def as_base(base: Any, value: Any) -> Any:
    """The built-in content of a subclass, past whatever it overrides."""
    if base is dict:
        return dict(dict.items(value))
    if base in (str, int, float, bytes):
        return base.__getnewargs__(value)[0]
    return base(base.__iter__(value))


def file_state(file: Any) -> list[Any]:
    """Whether it is closed; else where it stands, and all that was written up to there."""
    try:
        file.flush()
        position = os.lseek(file.fileno(), 0, os.SEEK_CUR)
        if not file.writable():
            return [position > 0]
        with open(file.name, "rb") as again:
            return [position, again.read(min(position, 1 << 20))]
    except (OSError, ValueError, AttributeError, TypeError):
        return [file.closed]
