"""Hides what differs between any two runs: addresses, scratch folders and tracebacks."""

from __future__ import annotations

import re

from ..wire.values import Value, dumps
from . import project

SCRATCH, ADDRESS = "<scratch>", "0x<address>"

temporary: list[str] = []  # random names that `tempfile` drew before the first input

_HEX = re.compile(r"0x([0-9a-fA-F]{9,16})\b")
_MOCK = re.compile(r"(Mock [^<>]*?id=\\*')\d+")
# A traceback's frames, as they stand or within a string of JSON. A group's are left: its
# members' messages are indented too.
_FRAMES = re.compile(
    r"(?<=Traceback \(most recent call last\):)(?=(?:\n|\\n)  File )"
    r'(?:(?:\n  .*)+|(?:\\n  (?:[^\\"]|\\[^n])*)+)'
)
# Real addresses lie near these; text that only looks like one is left to be compared.
_NEARBY = (id(object()), id(type("_", (), {})), id(int))
_NEAR = 1 << 36


def _address(found: re.Match[str]) -> str:
    number = int(found.group(), 16)
    return ADDRESS if any(abs(number - each) < _NEAR for each in _NEARBY) else found.group()


def _frames(found: re.Match[str]) -> str:
    """Those that never name this tree are data, such as a log that is being parsed."""
    return " <frames>" if SCRATCH in found.group() else found.group()


def masked(text: str) -> str:
    if project.setup.scratch and project.setup.scratch in text:
        text = text.replace(project.setup.scratch, SCRATCH)
        for number, name in enumerate(temporary):
            text = text.replace(name, f"<{number}>")
        text = _FRAMES.sub(_frames, text)
    text = _MOCK.sub(r"\1<id>", text) if "Mock" in text else text
    return _HEX.sub(_address, text) if "0x" in text else text


def text_of(value: Value) -> str:
    return masked(dumps(value))
