"""pandas frames, series and indexes. A plain table is laid out as rows, to vary like a list."""

from __future__ import annotations

import importlib
import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .. import project
from .arrays import cell_for
from .kind import Cell, Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

_PLAIN_COLUMNS = (
    "int",
    "uint",
    "float",
    "bool",
    "object",
    "str",
    "datetime64[ns]",
    "datetime64[us]",
)
_SCALARS = ("Timestamp", "Timedelta", "NaTType", "NAType", "Period", "Interval")
_MISSING = {"object": (math.nan, None), "str": (math.nan,), "datetime64": (math.nan,)}
_BY_LABEL = {"at", "loc", "drop", "idxmax", "idxmin", "reindex", "to_dict"}
_BY_POSITION = {"iloc", "iat", "values", "to_numpy", "itertuples", "columns"}


class Frames(Kind):
    """The detail of a `frame` or `series` is each column's label and dtype."""

    tags = ("frame", "series", "table")
    library = "pandas"
    collections = ("frame", "series")

    def handles(self, cls: type) -> bool:
        names = {name for package, name in project.ancestry(cls) if package == "pandas"}
        return not names.isdisjoint({"DataFrame", "Series", "Index", "ExtensionArray", *_SCALARS})

    def is_mutable(self, value: Any) -> bool:
        return hasattr(value, "iloc")

    def encode(self, value: Any, encoder: Encoder) -> Node:
        name = type(value).__name__
        if name == "Timestamp":
            zone = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
            named = {"tz": zone} if zone not in (None, "UTC") else {}
            return encoder.fields(
                "new", "pandas:Timestamp", {"ts_input": value.isoformat(), **named}
            )
        if name in ("NaTType", "NAType"):
            return Node("name", f"pandas:{name.removesuffix('Type')}")
        if self.is_mutable(value):
            return self._table(value, encoder)
        encoder.only_seen()
        if name in _SCALARS:
            return encoder.fields("table", name, {f"repr({ITSELF})": repr(value)})
        parts = {f"repr({ITSELF}.dtype)": repr(value.dtype), f"list({ITSELF})": list(value)}
        parts[f"list({ITSELF}.names)"] = list(getattr(value, "names", ()))
        if frequency := getattr(value, "freqstr", None):  # a patch may add one
            parts[f"{ITSELF}.freqstr"] = frequency
        return encoder.fields("table", "Index", parts)

    def _table(self, value: Any, encoder: Encoder) -> Node:
        is_series = value.ndim == 1
        columns = [(value.name, value)] if is_series else list(value.items())
        heading = [[label, str(column.dtype)] for label, column in columns]
        cells = [column.tolist() for _, column in columns]
        rows = next(iter(cells)) if is_series else list(zip(*cells))
        if _is_plain(value, heading):
            return Node("series" if is_series else "frame", heading, encoder.all(rows))
        encoder.only_seen()
        parts = {
            f"{ITSELF}.name" if is_series else f"{ITSELF}.columns": getattr(
                value, "columns", heading
            ),
            f"repr({ITSELF}.dtypes)": [repr(column.dtype) for _, column in columns],
            f"{ITSELF}.index": value.index,
            f"{ITSELF}.values.tolist()": rows,
        }
        parts.update({f"{ITSELF}.attrs": value.attrs} if value.attrs else {})
        return encoder.fields("table", type(value).__name__, parts)

    def build(self, node: Node, builder: Builder) -> Any:
        pandas, rows = importlib.import_module("pandas"), builder.all(node.children)
        if node.tag == "series":
            ((label, dtype),) = node.detail
            return pandas.Series(rows, dtype=dtype, name=label)
        columns = {
            at: pandas.Series([row[at] for row in rows], dtype=dtype)
            for at, (_, dtype) in enumerate(node.detail)
        }
        return pandas.DataFrame(columns).set_axis([label for label, _ in node.detail], axis=1)

    def cells(self, node: Node) -> Any:
        cells = [
            Cell(None, missing=_MISSING[kind]) if kind in _MISSING else cell_for(dtype)
            for dtype, kind in ((x, x.partition("[")[0]) for _, x in node.detail)
        ]
        return cells if node.tag == "frame" else next(iter(cells))

    def layouts(self, node: Node, used: Collection[str]) -> Sequence[str]:
        """As filtering and sorting leave it; as `concat` does; as another file would have it."""
        if node.tag == "table":
            return ()
        # No label is also a position, so an original that takes one for the other fails.
        return (
            "{0} = {0}.set_axis({0}.index[::-1] * 2 + len({0}))",
            "{0} = {0}.set_axis({0}.index // 2 + len({0}))" * _BY_LABEL.isdisjoint(used),
            "{0} = {0}.iloc[:, ::-1].copy()"
            * (node.tag == "frame" and _BY_POSITION.isdisjoint(used)),
        )

    def overwriting(self, node: Node) -> str:
        # Whether pandas warns of a write to a slice is its own bookkeeping.
        return (
            "with __import__('pandas').option_context('mode.chained_assignment', None): "
            "{0}.iloc[:] = {0}.iloc[::-1].set_axis({0}.index).copy()"
        ) * (node.detail not in ("Index", *_SCALARS) and bool(node.children))

    def part(self, node: Node, at: int, speller: Speller) -> str:
        if node.tag == "table":
            return super().part(node, at, speller)
        rows = f"list({ITSELF}.itertuples(index=False, name=None))"
        return f"{rows}[{at}]" if node.tag == "frame" else f"{ITSELF}.tolist()[{at}]"

    def spell(self, node: Node, speller: Speller) -> str:
        rows = f"[{speller.items(node.children)}]"
        if node.tag == "series":
            ((label, dtype),) = node.detail
            return f"{speller.name('pandas:Series')}({rows}, dtype={dtype!r}, name={label!r})"
        if node.tag == "table":
            return super().spell(node, speller)
        dtypes = dict(node.detail)
        # Left to guess the columns' types, pandas would make NaN of None.
        as_given = ", dtype=object" * any(None in row.children for row in node.children)
        made = f"{speller.name('pandas:DataFrame')}({rows}, columns={list(dtypes)!r}{as_given})"
        return f"{made}.astype({dtypes!r})"


def _is_plain(table: Any, heading: list[list[Any]]) -> bool:
    """Whether rows, labels and dtypes say all that there is to say."""
    index = table.index
    is_counted = index.dtype == "int64" and index.name is None
    return bool(
        heading
        and is_counted
        and not table.attrs
        and index.tolist() == list(range(len(index)))
        and type(table).__name__ in ("DataFrame", "Series")
        and all(dtype.startswith(_PLAIN_COLUMNS) for _, dtype in heading)
        and all(label is None or type(label) in (str, int) for label, _ in heading)
        and (table.ndim == 1 or table.columns.name is None)
    )
