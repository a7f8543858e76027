"""Recipes for NumPy and pandas objects, laid out as rows so that they vary like lists."""

from __future__ import annotations

import importlib
from typing import Any, Callable

Items = Callable[[Any], list[Any]]
_PLAIN_COLUMNS = ("int", "uint", "float", "bool", "object", "str")


def describe(value: Any, encode: Items, seen_only: bool) -> list[Any] | None:
    numpy = importlib.import_module("numpy")
    if isinstance(value, numpy.generic) and value.dtype.kind in "biufU":
        return [
            "scalar",
            value.dtype.name if value.dtype.kind != "U" else "U",
            encode([value.item()]),
        ]
    if type(value) is numpy.ndarray and value.dtype.kind in "biufcUSOMm" and value.ndim:
        plain = value.view("int64") if value.dtype.kind in "Mm" else value
        detail = {"dtype": str(value.dtype), "shape": list(value.shape[1:])}
        if seen_only and value.base is not None:
            _note_base(value, detail)
        return ["array", detail, encode(_rows(plain.tolist(), value.ndim))]
    kind = type(value).__name__
    if kind in ("DataFrame", "Series"):
        return _table(value, encode, seen_only)
    if seen_only and kind.endswith("Index"):
        return ["seen", "Index", encode([str(value.dtype), list(value.names), value.tolist()])]
    return None


# The arrays that were passed in, so that a view of one is told from a copy.
arguments: list[Any] = []


def _note_base(value: Any, detail: dict[str, Any]) -> None:
    shares = importlib.import_module("numpy").may_share_memory
    views = [at for at, each in enumerate(arguments) if each is not value and shares(each, value)]
    if views:
        detail["view of argument"] = views


def _rows(items: Any, ndim: int) -> Any:
    return items if ndim <= 1 else [tuple(_rows(row, ndim - 1)) for row in items]


def _table(value: Any, encode: Items, seen_only: bool) -> list[Any] | None:
    series = value.ndim == 1
    labels = [value.name] if series else value.columns.tolist()
    columns = [value] if series else [value.iloc[:, at] for at in range(len(labels))]
    dtypes = [str(column.dtype) for column in columns]
    index = value.index
    counted = index.dtype == "int64" and index.name is None
    counted = counted and index.tolist() == list(range(len(index)))
    plain = counted and all(dtype.startswith(_PLAIN_COLUMNS) for dtype in dtypes)
    plain = plain and all(label is None or type(label) in (str, int) for label in labels)
    cells = [column.tolist() for column in columns]
    rows = cells[0] if series else list(zip(*cells))
    if plain and labels and (series or value.columns.name is None):
        detail = {"columns": labels, "dtypes": dtypes}
        return ["series" if series else "frame", detail, encode(rows)]
    if not seen_only:
        return None
    exact = [repr(column.dtype) for column in columns]
    heading = value.name if series else value.columns
    return ["seen", type(value).__name__, encode([heading, exact, index, rows])]


def build(tag: str, detail: Any, rows: list[Any]) -> Any:
    numpy = importlib.import_module("numpy")
    if tag == "scalar":
        return numpy.dtype(detail).type(rows[0])
    if tag == "array":
        made = numpy.array(rows, dtype=detail["dtype"]).reshape(len(rows), *detail["shape"]).copy()
        arguments.append(made)
        return made
    pandas = importlib.import_module("pandas")
    labels, dtypes = detail["columns"], detail["dtypes"]
    if tag == "series":
        return pandas.Series(rows, dtype=dtypes[0], name=labels[0])
    columns = {
        at: pandas.Series([row[at] for row in rows], dtype=dtype) for at, dtype in enumerate(dtypes)
    }
    return pandas.DataFrame(columns).set_axis(labels, axis=1)
