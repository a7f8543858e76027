"""What a caller may do between two calls: edit an argument or an earlier result."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Container
from typing import Any

from . import names, watch
from .anatomy import state_of

_SEQUENCES = (list, collections.deque, bytearray)


def morph(old: Any, new: Any, fixed: Container[int]) -> Any:
    """Make `old` equal to `new` in place, as far as public means allow. Returns what to use.

    `fixed` holds the ids of the project's own objects, which are no caller's to edit.
    """
    cls = type(old)
    if cls is not type(new) or old is new or id(old) in fixed or id(new) in fixed:
        return new
    if cls in _SEQUENCES:
        kept = [morph(one, other, fixed) for one, other in zip(old, new)]
        watch.refill(old, kept + list(new)[len(kept) :])
    elif cls is set:
        watch.refill(old, list(new))
    elif issubclass(cls, dict) and cls.__module__ in ("builtins", "collections"):
        values = [
            morph(old[key], value, fixed) if key in old else value for key, value in new.items()
        ]
        watch.refill(old, [*new, *values])
    elif cls.__name__ == "ndarray" and old.shape == new.shape:
        old[...] = new
    elif not names.written_in_python(cls) or not _morph_object(old, new, fixed):
        return new
    return old


def _morph_object(old: Any, new: Any, fixed: Container[int]) -> bool:
    before, after = state_of(old), state_of(new)
    public = {name: value for name, value in after.items() if not name.startswith("_")}
    # With private state, only the class knows how to keep the object consistent.
    if not public or any(_differs(before.get(name), after[name]) for name in after.keys() - public):
        return False
    try:
        for name in public:
            setattr(old, name, before.get(name))
    except Exception:
        return False  # frozen
    for name, value in public.items():
        setattr(old, name, morph(before.get(name), value, fixed))
    return True


def _differs(one: Any, other: Any) -> bool:
    try:
        return bool(one != other)
    except Exception:
        return True


def spoil(objects: list[Any]) -> None:
    """Edit every container that the call made."""
    for each in objects:
        with contextlib.suppress(Exception):
            if type(each) is list and not each:
                each.append(None)
            elif type(each) is dict and not each:
                each[None] = None
            elif type(each) is set and not each:
                each.add(None)
            elif isinstance(each, (*_SEQUENCES, dict, set)):
                each.clear()
