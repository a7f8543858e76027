"""Arrays of the standard library. The detail is the type code."""

from __future__ import annotations

import array
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .kind import Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder


class Packed(Kind):
    tags = collections = ("packed",)

    def handles(self, cls: type) -> bool:
        return cls is array.array

    def encode(self, value: Any, encoder: Encoder) -> Node:
        return Node("packed", value.typecode, encoder.all(value))

    def build(self, node: Node, builder: Builder) -> Any:
        return array.array(node.detail, builder.all(node.children))

    def part(self, node: Node, at: int, speller: Speller) -> str:
        return f"{ITSELF}[{at}]"

    def spell(self, node: Node, speller: Speller) -> str:
        return f"{speller.name('array:array')}({node.detail!r}, [{speller.items(node.children)}])"
