"""Recipes of objects that are made as a caller would make them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...wire.values import Node
from .. import names
from .kind import Kind, Speller, short
from .objects import HISTORY, UNNAMED, arguments

if TYPE_CHECKING:
    from ..builder import Builder


class Constructed(Kind):
    """A `new` is made as a caller would make it: by its constructor, then HISTORY's `calls`."""

    tags = ("new", "calls", "method")
    collections = ("calls",)
    records = ("new", "method")

    def build(self, node: Node, builder: Builder) -> Any:
        if node.detail not in builder.classes:
            builder.classes[node.detail] = names.look_up(node.detail)
        cls = builder.classes[node.detail]
        if tuple(node.names) in _leading(cls):  # the usual case, of which there may be thousands
            return cls(*builder.all(node.children))
        fields = node.fields
        history = fields.pop(HISTORY, Node("calls"))
        fields.pop(UNNAMED, None)
        made = _called(cls, fields, builder)
        for call in history.children:
            _called(getattr(made, call.detail), call.fields, builder)
        return made

    def spell(self, node: Node, speller: Speller) -> str:
        fields = node.fields
        history = fields.pop(HISTORY, Node("calls"))
        call = _bound if fields.pop(UNNAMED, False) and not speller.is_brief else _by_keyword
        made = call(speller.name(node.detail), fields, speller)
        if history.children and not speller.is_brief:
            made = speller.variable(
                short(node.detail).rpartition(".")[-1].lower(), made, node.label
            )
            for each in history.children:
                speller.statement(call(f"{made}.{each.detail}", each.fields, speller))
        return made


def _by_keyword(callee: str, fields: Mapping[str, Any], speller: Speller) -> str:
    return f"{callee}({arguments(fields, speller)})"


def _bound(callee: str, fields: Mapping[str, Any], speller: Speller) -> str:
    module, given = speller.name("inspect"), f"dict({arguments(fields, speller)})"
    call = speller.variable(
        "call", f"{module}.BoundArguments({module}.signature({callee}), {given})"
    )
    return f"{callee}(*{call}.args, **{call}.kwargs)"


@functools.cache
def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


@functools.cache
def _leading(cls: Any) -> set[tuple[str, ...]]:
    """Each run of parameters that may be given by position."""
    plain = [x.name for x in _parameters(cls) if x.kind <= x.POSITIONAL_OR_KEYWORD]
    return {tuple(plain[:count]) for count in range(len(plain) + 1)}


def _called(function: Any, fields: dict[str, Any], builder: Builder) -> Any:
    given = dict(zip(fields, builder.all(fields.values())))
    args: list[Any] = []
    is_leading = True
    for each in _parameters(getattr(function, "__func__", function)):
        if each.name in given and each.kind == each.VAR_KEYWORD:
            given.update(given.pop(each.name))
        elif each.name in given and each.kind == each.VAR_POSITIONAL:
            args += given.pop(each.name)
        elif each.name in given and is_leading and each.kind <= each.POSITIONAL_OR_KEYWORD:
            args.append(given.pop(each.name))
        elif args or each.name not in ("self", "cls"):
            is_leading = False
    return function(*args, **given)


class Subclasses(Kind):
    """The one child, as an instance of a subclass of its type, or as a member of an Enum."""

    tags = ("subclass",)

    def build(self, node: Node, builder: Builder) -> Any:
        (value,) = builder.all(node.children)
        if node.detail == "enum":
            enum: Any = names.look_up("enum:Enum")
            return enum("Choice", {"ONE": value}, type=type(value), module="builtins").ONE
        return type("Special", (type(value),), {"__module__": "builtins"})(value)

    def spell(self, node: Node, speller: Speller) -> str:
        (value,) = node.children
        text, base = speller.spell(value), getattr(value, "tag", type(value).__name__)
        if node.detail == "enum":
            return f"{speller.name('enum:Enum')}('Choice', {{'ONE': {text}}}, type={base}).ONE"
        return f"type('Special', ({base},), {{}})({text})"
