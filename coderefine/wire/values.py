"""Objects as plain data. A value is None, a bool, int, float or str, or a Node.

A *recipe* is a value from which the object can be built again. A *view* is a value that says what
a caller could see of the object. Values are never changed in place, so their parts can be shared.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Value = Any

SCALAR_TAGS = {type(None): "none", bool: "bool", int: "int", float: "float", str: "str"}
REF = "ref"  # the tag of a second mention of an object; its detail is the first one's label
# In the name of a node's child, this stands for the node itself: "len({})".
ITSELF = "{}"


class Node:
    """`tag` names the kind. `names`, if there are any, name the children one by one."""

    __slots__ = ("children", "detail", "label", "names", "tag")

    def __init__(
        self,
        tag: str,
        detail: Any = None,
        children: Sequence[Value] = (),
        names: Sequence[str] = (),
        label: int = 0,
    ) -> None:
        self.tag, self.detail, self.children = tag, detail, children
        self.names, self.label = names, label

    @property
    def fields(self) -> dict[str, Value]:
        return dict(zip(self.names, self.children))

    def with_children(self, children: Sequence[Value]) -> Node:
        return Node(self.tag, self.detail, children, self.names, self.label)

    def with_label(self, label: int) -> Node:
        return Node(self.tag, self.detail, self.children, self.names, label)

    def __repr__(self) -> str:
        return dumps(self)


def record(tag: str, detail: Any, fields: Mapping[str, Value], label: int = 0) -> Node:
    return Node(tag, detail, list(fields.values()), list(fields), label)


def tag_of(value: Value) -> str:
    tag: str = value.tag if type(value) is Node else SCALAR_TAGS[type(value)]
    return tag


def walk(value: Value) -> Iterator[Value]:
    pending = [value]
    while pending:
        each = pending.pop()
        yield each
        if type(each) is Node:
            pending += each.children


def nodes_in(value: Value) -> Iterator[Node]:
    return (each for each in walk(value) if type(each) is Node)


def _as_json(node: Node) -> dict[str, Any]:
    fields: dict[str, Any] = {"t": node.tag}
    if node.detail is not None:
        fields["d"] = node.detail
    if node.children:
        fields["c"] = node.children
        if node.names:
            fields["n"] = node.names
    if node.label:
        fields["l"] = node.label
    return fields


def _trusted(fields: dict[str, Any]) -> Node:
    get = fields.get
    return Node(fields["t"], get("d"), get("c", ()), get("n", ()), get("l", 0))


_CHILDREN = {*SCALAR_TAGS, Node}


def _checked(fields: dict[str, Any]) -> Node:
    node = _trusted({"t": None, **fields})
    is_sound = (
        type(node.tag) is str
        and type(node.label) is int
        and isinstance(node.children, (list, tuple))
        and isinstance(node.names, (list, tuple))
        and _CHILDREN.issuperset(map(type, node.children))
        and len(node.names) in (0, len(node.children))
        and {str}.issuperset(map(type, node.names))
        and (node.tag != "pair" or len(node.children) == len(("key", "value")))
        and (node.tag != REF or type(node.detail) is int)
    )
    if not is_sound:
        raise ValueError("not a value")
    return node


# Bound now, because a project's tests may patch the json module.
dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_as_json).encode
loads_trusted = json.JSONDecoder(object_hook=_trusted).decode
loads = json.JSONDecoder(object_hook=_checked).decode  # raises ValueError or RecursionError
