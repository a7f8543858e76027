"""NumPy arrays and scalars. An array is laid out as rows, so that it varies like a list."""

from __future__ import annotations

import importlib
import math
import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .. import project
from .kind import Cell, Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

# The arrays that were passed in, so that a view of one is told from a copy.
given: list[Any] = []


def cell_for(dtype: str) -> Cell:
    if found := re.fullmatch(r"(?i)(u?)int(\d+)", dtype):
        unsigned, width = found.groups()
        return Cell("int", -int(width) if unsigned else int(width) - 1)
    if "float" in dtype.lower():
        return Cell("float", missing=(math.nan,))
    return Cell("bool") if dtype == "bool" else Cell(None)


class Arrays(Kind):
    """The detail is the dtype; an array's goes on with the lengths of a row's dimensions."""

    tags = ("array", "scalar")
    library = "numpy"
    collections = ("array",)

    def handles(self, cls: type) -> bool:
        is_value = cls.__name__ == "ndarray" or "generic" in (each.__name__ for each in cls.__mro__)
        return is_value and project.package_of(cls) == "numpy"

    def is_mutable(self, value: Any) -> bool:
        return type(value).__name__ == "ndarray"

    def encode(self, value: Any, encoder: Encoder) -> Node:
        dtype = value.dtype
        plain = value.view("int64") if dtype.kind in "Mm" else value
        if dtype.kind == "V" or (self.is_mutable(value) and not value.ndim):
            encoder.only_seen()
        if not self.is_mutable(value) or not value.ndim:
            return Node(
                "scalar", "U" if dtype.kind == "U" else str(dtype), encoder.all([plain.item()])
            )
        _, *row = value.shape
        detail = " ".join(map(str, [dtype, *row]))
        if not encoder.is_recipe and value.base is not None:
            shares = importlib.import_module("numpy").may_share_memory
            views = [at for at, x in enumerate(given) if x is not value and shares(x, value)]
            detail += "".join(f" (a view of argument {at})" for at in views)
        detail += " (read-only)" * (not encoder.is_recipe and not value.flags.writeable)
        return Node("array", detail, encoder.all(_rows(plain.tolist(), value.ndim)))

    def build(self, node: Node, builder: Builder) -> Any:
        numpy, rows = importlib.import_module("numpy"), builder.all(node.children)
        if node.tag == "scalar":
            (item,) = numpy.array(rows, dtype=node.detail)
            return item
        dtype, *row = node.detail.split()
        made = numpy.array(rows, dtype=dtype).reshape(len(rows), *map(int, row)).copy()
        given.append(made)
        return made

    def cells(self, node: Node) -> Any:
        dtype, *row = node.detail.split()
        cells: Any = cell_for(dtype)
        for length in reversed(row):
            cells = [cells] * int(length)
        return cells

    def layouts(self, node: Node, used: Collection[str]) -> Sequence[str]:
        """As a slice of a larger array, and as a buffer that may only be read."""
        ways = ("{0} = {0}.repeat(2, -1)[..., ::2]", "{0}.setflags(write=False)")
        return ways if node.tag == "array" else ()

    def part(self, node: Node, at: int, speller: Speller) -> str:
        return f"{ITSELF}.tolist()[{at}]" if node.tag == "array" else f"{ITSELF}.item()"

    def spell(self, node: Node, speller: Speller) -> str:
        dtype, *row = str(node.detail).split()
        made = f"{speller.name('numpy:array')}([{speller.items(node.children)}], dtype={dtype!r})"
        if node.tag == "scalar":
            return f"{made}[0]"
        is_flattened = row and not node.children and not speller.is_brief
        return f"{made}.reshape(0, {', '.join(row)})" if is_flattened else made


def _rows(items: Any, ndim: int) -> Any:
    return items if ndim <= 1 else [tuple(_rows(row, ndim - 1)) for row in items]
