"""For each class that a text describes, the text of another value. The first may be empty."""

from __future__ import annotations

import datetime
import posixpath
import re
from random import Random
from typing import Any, Callable

_ZONES = ("+00:00", "+01:00", "-05:00", "+05:30")
_DECIMAL_ENDS = ("", ".0", ".5", ".10", ".99", ".005", "E+2")  # the last, as `normalize` leaves it
_NUMBERS = (0, 1, 2, 3, 7, 10, 99, 100, 1234, -1, -20)
# Some sort before the slash and some after, and some change what counts as the suffix.
_PATH_ENDS = ("-a", ".a", " a", "s", ".tar.gz", "/a", "/a", "/.a", "/..")


def _decimal(near: str, random: Random) -> str:
    roll = random.random()
    if re.fullmatch(r"-?\d+(\.\d+)?", near) and roll < 0.3:
        return near + ("0" if "." in near else ".0")  # equal, but it prints differently
    if roll > 0.8:
        return f"{random.randint(0, 99)}.{random.randint(0, 99):02}"
    return f"{random.choice(_NUMBERS)}{random.choice(_DECIMAL_ENDS)}"


def _fraction(near: str, random: Random) -> str:
    if random.random() < 0.4:
        return f"{random.choice(_NUMBERS)}/{random.randint(1, 12)}"
    whole = random.choice((100, 100, 1000, random.randint(1, 100)))
    return f"{random.randint(0, whole)}/{whole}"


def _time_of_day(random: Random) -> tuple[int, int, int]:
    minute = random.choice((0, 0, 30, 59, random.randint(0, 59)))
    second = random.choice((0, 0, 0, 59, random.randint(0, 59)))
    return random.randint(0, 23), minute, second


def _time(near: str, random: Random) -> str:
    zone = datetime.time.fromisoformat(near or "00:00").tzinfo
    return datetime.time(*_time_of_day(random), tzinfo=zone).isoformat()


def _datetime(near: str, random: Random) -> str:
    days = random.choice((0, 1, -1, 7, 30, 365, random.randint(-800, 800)))
    try:
        moment = datetime.datetime.fromisoformat(near or "2024-02-28")
        if moment.tzinfo and random.random() < 0.4:  # one instant, in another zone
            zone = datetime.datetime.fromisoformat(f"2024-01-01T00:00{random.choice(_ZONES)}")
            return moment.astimezone(zone.tzinfo).isoformat()
        if random.random() < 0.3:  # about the turn of a year or a month
            year = random.choice((moment.year, moment.year, moment.year, 2000, 2100))
            moment = moment.replace(year, random.choice((1, 1, 3, moment.month)), 1)
            days = random.choice((0, 0, -1, -2, 1, 364, 365))
        if random.random() < 0.3:
            hour, minute, second = _time_of_day(random)
            moment = moment.replace(hour=hour, minute=minute, second=second)
        moment += datetime.timedelta(days, random.choice((0, 0, 1, 3600, 86399)))
    except (ValueError, OverflowError):
        moment = datetime.datetime(2024, 2, 29)
    return moment.isoformat()


def _date(near: str, random: Random) -> str:
    day, _, _ = _datetime(near, random).partition("T")
    return day


def _path(near: str, random: Random) -> str:
    """Its parent, a child or a sibling."""
    folder, name = posixpath.split(near if near.strip("./") else "a/b")
    others = [posixpath.join(folder, name + end) for end in _PATH_ENDS]
    others += [folder or name, posixpath.join(folder, name.swapcase())]
    return random.choice(others)


def _address(near: str, random: Random, version: int) -> Any:
    """At either end of a subnet, or of all addresses, or next to the one given."""
    import ipaddress  # only the host varies values

    kind, bits = (ipaddress.IPv4Address, 32) if version == 4 else (ipaddress.IPv6Address, 128)
    text, _, _ = near.partition("/")
    number, mask = int(kind(text or 10 << 24)), (1 << random.choice((2, 4, 8, 8, 16))) - 1
    others = (number & ~mask, number | mask, number + 1, number - 1, number + mask + 1)
    return kind(random.choice((*others, *others, 0, 1, -1)) % (1 << bits))


def _network(near: str, random: Random, version: int) -> str:
    import ipaddress

    start = _address(near, random, version)
    _, _, given = near.partition("/")
    most = start.max_prefixlen
    length = random.choice((int(given or most - 8) + random.randint(-1, 2), most, most - 1))
    return str(ipaddress.ip_network((start, max(0, min(length, most))), strict=False))


def _complex(near: str, random: Random) -> str:
    return str(complex(random.choice(_NUMBERS) / 2, random.choice(_NUMBERS) / 2))


def _uuid(near: str, random: Random) -> str:
    return f"00000000-0000-0000-0000-{random.randint(0, 9):012}"


WAYS: dict[str, Callable[[str, Random], str]] = {
    "Decimal": _decimal,
    "Fraction": _fraction,
    "complex": _complex,
    "date": _date,
    "datetime": _datetime,
    "time": _time,
    "PosixPath": _path,
    "PurePosixPath": _path,
    "IPv4Address": lambda near, random: str(_address(near, random, 4)),
    "IPv6Address": lambda near, random: str(_address(near, random, 6)),
    "IPv4Network": lambda near, random: _network(near, random, 4),
    "IPv6Network": lambda near, random: _network(near, random, 6),
    "UUID": _uuid,
}
