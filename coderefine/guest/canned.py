"""The data that a test's mocks and fakes were set up to answer with, wherever that was done."""

from __future__ import annotations

import copy
from collections import ChainMap
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from . import names, project
from .values import callbacks, kind_of

MAX_PLACES, _DEPTH, _MAX_VISITED = 8, 5, 200
_COLLECTIONS = (list, dict, set)
_DATA = (*_COLLECTIONS, tuple, str, bytes, int, float)
_ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())))


def places(held: Mapping[str, Any]) -> dict[str, Any]:
    """By the expression that reaches each, and that can be assigned to."""
    pending, found = [(name, value, 0) for name, value in held.items()], dict[str, Any]()
    visited: set[int] = set()
    for place, value, depth in islice(pending, _MAX_VISITED):
        if depth and type(value) in _DATA:
            found[place] = value
        elif depth < _DEPTH and id(value) not in visited:
            visited.add(id(value))
            inner = ((x, y) for x, y in _parts(value) if x.isidentifier() and x[:1] != "_")
            pending += ((f"{place}.{name}", each, depth + 1) for name, each in inner)
    # Collections first, since they have most to vary.
    ranked = sorted(found, key=lambda each: type(found[each]) not in _COLLECTIONS)
    return {each: found[each] for each in ranked[:MAX_PLACES]}


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(kind_of(type(value)), callbacks.Mocks):
        own = vars(value)
        yield from own["_mock_children"].items()
        yield "return_value", own.get("_mock_return_value")
        if type(answers := own.get("_mock_side_effect")) in _ITERATORS:
            yield "side_effect", list(copy.copy(answers))
        yield from ((name, each) for name, each in own.items() if name != "method_calls")
    elif classes := [each for each in type(value).__mro__ if project.is_test_class(each)]:
        own = dict(ChainMap(names.attributes(value), *map(dict, map(vars, classes))))
        # Without a `__dict__`, only what is changed in place can vary.
        kinds = _DATA[len(_COLLECTIONS) :] * (not hasattr(value, "__dict__"))
        yield from ((x, y) for x, y in own.items() if x != "pytestmark" and type(y) not in kinds)
    elif project.is_project_class(type(value)):  # only as the way to a mock that it was given
        yield from ((x, y) for x, y in names.attributes(value).items() if type(y) not in _DATA)
