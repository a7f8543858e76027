"""Values that a text describes: bytes, huge integers, decimals, dates, paths, patterns."""

from __future__ import annotations

import datetime
import re
import sys
from random import Random
from typing import TYPE_CHECKING, Any

from ...wire.values import ITSELF, Node
from .. import names, project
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


_HOMES = {"decimal", "fractions", "uuid", "pathlib", "builtins", "datetime"}
_BY_STR = {"Decimal", "Fraction", "UUID", "PosixPath", "PurePosixPath", "complex"}
_MOMENTS = {"date", "datetime", "time"}
_ZONES = ("+00:00", "+01:00", "-05:00", "+05:30")
_DECIMAL_ENDS = ("", ".0", ".5", ".10", ".99", ".005", "E+2")  # the last, as `normalize` leaves it
_WITH_SUMMER_TIME = "Europe/Berlin"
_NUMBERS = (0, 1, 2, 3, 7, 10, 99, 100, 1234, -1, -20)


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
        if kind == "Decimal":
            text = _another_decimal(near, random)
        elif kind == "Fraction":
            text = f"{random.choice(_NUMBERS)}/{random.randint(1, 12)}"
        elif kind in ("date", "datetime"):
            text = _another_moment(near, random, kind)
            if text[-6:-5] in ("+", "-") and kind == "datetime" and random.random() < 0.3:
                text += f"[{zone or _WITH_SUMMER_TIME}]"
        elif kind == "UUID":
            text = f"00000000-0000-0000-0000-{random.randint(0, 9):012}"
        else:
            return node
        return Node("text", node.detail, [text], [f"str({ITSELF})"])


def _text_and_zone(node: Node) -> tuple[str, str]:
    text = "".join(map(str, node.children))
    if short(node.detail) not in _MOMENTS:
        return text, ""
    text, _, zone = text.partition("[")
    return text, zone.rstrip("]")


def _another_decimal(near: str, random: Random) -> str:
    if re.fullmatch(r"-?\d+(\.\d+)?", near) and random.random() < 0.3:
        return near + ("0" if "." in near else ".0")  # equal, but it prints differently
    return f"{random.choice(_NUMBERS)}{random.choice(_DECIMAL_ENDS)}"


def _another_moment(near: str, random: Random, kind: str) -> str:
    days = random.choice((0, 1, -1, 7, 30, 365, random.randint(-800, 800)))
    try:
        moment = datetime.datetime.fromisoformat(near or "2024-02-28")
        if moment.tzinfo and random.random() < 0.4:  # one instant, in another zone
            zone = datetime.datetime.fromisoformat(f"2024-01-01T00:00{random.choice(_ZONES)}")
            return moment.astimezone(zone.tzinfo).isoformat()
        if random.random() < 0.3:  # about the turn of a year or a month
            moment = moment.replace(month=random.choice((1, 1, 3, moment.month)), day=1)
            days = random.choice((0, 0, -1, -2, 1, 364, 365))
        moment += datetime.timedelta(days, random.choice((0, 0, 1, 3600, 86399)))
    except (ValueError, OverflowError):
        moment = datetime.datetime(2024, 2, 29)
    return (moment.date() if kind == "date" else moment).isoformat()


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
