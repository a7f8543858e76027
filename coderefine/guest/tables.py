"""The texts and integers in a project's tables: inputs that its code may treat apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from . import masks, names, project

MAX_ENTRIES, MAX_SCANNED = 200, 5000  # of all tables; of one
_LONGEST, _LARGEST, _DEPTH = 80, 2**53, 3
_COLLECTIONS: tuple[Any, ...] = (list, tuple, dict, set, frozenset)


def entries(values: Iterable[Any]) -> list[Any]:
    """From each table among these in turn."""
    tables = (_entries(each) for each in values if issubclass(type(each), _COLLECTIONS))
    found = dict.fromkeys(chain.from_iterable(zip_longest(*tables)))
    return [each for each in found if each is not None][:MAX_ENTRIES]


def _entries(table: Any) -> list[Any]:
    """Those that occur twice come first: an index may keep another of them than a scan finds."""
    counts = Counter(filter(_is_entry, islice(_leaves(table, _DEPTH), MAX_SCANNED)))
    once = [each for each in counts if counts[each] == 1]
    repeated = sorted((each for each in counts if counts[each] > 1), key=counts.__getitem__)
    return repeated + once[-1:] + once[:: 1 + len(once) // MAX_ENTRIES]


def _is_entry(value: Any) -> bool:
    if type(value) is str:
        return len(value) < _LONGEST and masks.masked(value) == value  # not one tree's own path
    return type(value) is int and abs(value) < _LARGEST


def _leaves(value: Any, depth: int) -> Iterator[Any]:
    """It runs none of the project's code."""
    base = next((each for each in _COLLECTIONS if issubclass(type(value), each)), None)
    if depth and base:
        items = chain.from_iterable(dict.items(value)) if base is dict else base.__iter__(value)
        for item in items:
            yield from _leaves(item, depth - 1)
    elif depth and project.is_project_class(type(value)):
        yield from _leaves(list(names.attributes(value).values()), depth)
    else:
        yield value
