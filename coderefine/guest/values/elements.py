"""XML elements of the standard library."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node, record
from .. import names
from .kind import Kind, Speller

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder

_CLASS = "xml.etree.ElementTree:Element"
_TEXTS = ("text", "tail")
_CHILDREN = f"list({ITSELF})"
_BARE = {**dict.fromkeys(_TEXTS), _CHILDREN: Node("list")}


class Elements(Kind):
    tags = records = ("element",)
    labels = ("tag",)

    def handles(self, cls: type) -> bool:
        return f"{cls.__module__}:{cls.__qualname__}" == _CLASS

    def encode(self, value: Any, encoder: Encoder) -> Node:
        parts = {name: getattr(value, name) for name in ("tag", "attrib", *_TEXTS)}
        return encoder.fields("element", None, {**parts, _CHILDREN: list(value)})

    def build(self, node: Node, builder: Builder) -> Any:
        parts = dict(zip(node.names, builder.all(node.children)))
        made = names.look_up(_CLASS)(parts["tag"], parts["attrib"])
        made.text, made.tail = parts["text"], parts["tail"]
        made.extend(parts[_CHILDREN])
        return made

    def variants(self, node: Node) -> Sequence[Node]:
        """Any element may hold others, and may have or lack attributes and each text."""
        attributes = Node("dict", None, [Node("pair", None, ["name", "value"])])
        leaf = record("element", None, {**node.fields, "attrib": Node("dict"), **_BARE})
        full = {"text": "text", "tail": "\n", _CHILDREN: Node("list", None, [leaf])}
        is_plain = not node.fields["attrib"].children
        full.update({"attrib": attributes} if is_plain else {})
        return [leaf, record("element", None, {**node.fields, **full})]

    def spell(self, node: Node, speller: Speller) -> str:
        parts = node.fields
        made = f"{speller.name(_CLASS)}({speller.items([parts['tag'], parts['attrib']])})"
        texts = {x: speller.spell(parts[x]) for x in _TEXTS if parts[x] is not None}
        children = [speller.spell(parts[_CHILDREN])] if parts[_CHILDREN].children else []
        if not texts and not children:
            return made
        if speller.is_brief:
            return f"<{', '.join([made, *(f'{x}={y}' for x, y in texts.items()), *children])}>"
        made = speller.variable("element", made, node.label)
        for name, text in texts.items():
            speller.statement(f"{made}.{name} = {text}")
        for each in children:
            speller.statement(f"{made}.extend({each})")
        return made
