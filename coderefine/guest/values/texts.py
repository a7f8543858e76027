"""Values that a text describes: bytes, huge integers, decimals, dates, paths, patterns."""

from __future__ import annotations

import datetime
import re
import sys
from random import Random
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .. import names, project
from . import nearby
from .kind import Kind, Speller, short

if TYPE_CHECKING:
    from ..builder import Builder
    from ..encoder import Encoder


class Bytes(Kind):
    tags = ("bytes", "bytearray", "bigint", "memoryview")

    def handles(self, cls: type) -> bool:
        return cls in (bytes, bytearray, int, memoryview)

    def is_mutable(self, value: Any) -> bool:
        return type(value) is bytearray

    def encode(self, value: Any, encoder: Encoder) -> Node:
        if type(value) is int:
            return Node("bigint", hex(value))
        if type(value) is memoryview:
            encoder.only_seen()
            return Node("memoryview", f"{value.format} {value.tobytes().decode('latin-1')}")
        return Node(type(value).__name__, value.decode("latin-1"))

    def build(self, node: Node, builder: Builder) -> Any:
        if node.tag == "bigint":
            return int(node.detail, 16)
        data = node.detail.encode("latin-1")
        return data if node.tag == "bytes" else bytearray(data)

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "bigint":
            return str(node.detail)
        data = repr(str(node.detail).encode("latin-1", "replace"))
        return data if node.tag == "bytes" else f"{node.tag}({data})"


_HOMES = {"decimal", "fractions", "uuid", "pathlib", "builtins", "datetime", "ipaddress"}
_BY_STR = {"Decimal", "Fraction", "UUID", "PosixPath", "PurePosixPath", "complex"}
_BY_STR |= {"IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network"}
_MOMENTS = {"date", "datetime", "time"}
_WITH_SUMMER_TIME = "Europe/Berlin"


class Texts(Kind):
    """The detail names the class, and the one child is the text."""

    tags = scalars = ("text",)

    def handles(self, cls: type) -> bool:
        known = cls.__name__ in (*_BY_STR, *_MOMENTS, "timedelta")
        return known and project.package_of(cls) in _HOMES

    def is_mutable(self, value: Any) -> bool:
        return False

    def encode(self, value: Any, encoder: Encoder) -> Node:
        cls = type(value)
        name = f"{project.package_of(cls)}:{cls.__name__}"
        if cls is datetime.timedelta:
            parts = {x: getattr(value, x) for x in ("days", "seconds", "microseconds")}
            return encoder.fields("new", name, parts)
        text = value.isoformat() if cls.__name__ in _MOMENTS else str(value)
        zone = getattr(value, "tzinfo", None)
        if zone is not None and type(zone) is not datetime.timezone:
            text += f"[{getattr(zone, 'key', None) or zone}]"
            if project.package_of(type(zone)) != "zoneinfo":
                encoder.only_seen()
        return Node("text", name, [text], [f"str({ITSELF})"])

    def build(self, node: Node, builder: Builder) -> Any:
        cls, (text, zone) = names.look_up(node.detail), _text_and_zone(node)
        made = getattr(cls, "fromisoformat", cls)(text)
        return made.astimezone(names.look_up("zoneinfo:ZoneInfo")(zone)) if zone else made

    def spell(self, node: Node, speller: Speller) -> str:
        text, zone = _text_and_zone(node)
        maker = speller.name(node.detail) + ".fromisoformat" * (short(node.detail) in _MOMENTS)
        moved = zone and f".astimezone({speller.name('zoneinfo:ZoneInfo')}({zone!r}))"
        return f"{maker}({text!r}){moved}"

    def vary(self, node: Node, random: Random) -> Node:
        kind, (near, zone) = short(node.detail), _text_and_zone(node)
        text = nearby.WAYS[kind](near, random)
        if text[-6:-5] in ("+", "-") and kind == "datetime" and random.random() < 0.3:
            text += f"[{zone or _WITH_SUMMER_TIME}]"
        return Node("text", node.detail, [text], [f"str({ITSELF})"])


def _text_and_zone(node: Node) -> tuple[str, str]:
    text = "".join(map(str, node.children))
    if short(node.detail) not in _MOMENTS:
        return text, ""
    text, _, zone = text.partition("[")
    return text, zone.rstrip("]")


class Patterns(Kind):
    tags = ("pattern", "match")

    def handles(self, cls: type) -> bool:
        return cls in (re.Pattern, re.Match)

    def is_mutable(self, value: Any) -> bool:
        return False

    def encode(self, value: Any, encoder: Encoder) -> Node:
        if type(value) is re.Match:
            encoder.only_seen()
            shown = ("span", "group", "groups", "groupdict")
            return encoder.fields(
                "match", None, {f"{ITSELF}.{x}()": getattr(value, x)() for x in shown}
            )
        name = None if encoder.shows_private else _kept_as(value)
        return encoder.fields("pattern", name, {"pattern": value.pattern, "flags": value.flags})

    def identity(self, node: Node) -> Any:
        return None

    def is_compared_whole(self, old: Node, new: Node) -> bool:
        """One that the project keeps is compared by what the code that uses it does."""
        return bool(old.detail) and old.detail == new.detail

    def build(self, node: Node, builder: Builder) -> Any:
        return re.compile(*builder.all(node.children))

    def spell(self, node: Node, speller: Speller) -> str:
        if node.tag == "match":
            return super().spell(node, speller)
        return f"{speller.name('re:compile')}({speller.items(node.children)})"


_kept: dict[int, str] = {}
_modules_seen: list[int] = []


def _kept_as(pattern: Any) -> str | None:
    """The first name by which a module or class of the project holds it."""
    if _modules_seen != [len(sys.modules)]:
        _modules_seen[:] = [len(sys.modules)]
        held = [each for module in project.source_modules() for each in vars(module).items()]
        held += [x for _, each in held if names.is_class(each) for x in vars(each).items()]
        for name, each in held:
            if type(each) is re.Pattern:
                _kept.setdefault(id(each), name)
    return _kept.get(id(pattern))
