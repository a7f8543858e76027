"""Where on a diff a comment can stand, and when a change can be a one-click suggestion."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from coderefine.report.text import printable

_HEADING = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Replacement:
    """Whole lines of a file, counted from 1, and the text that takes their place."""

    lines: range
    text: str


def hunks_of(patch: str) -> list[range]:
    """The lines of the new file that each hunk shows."""
    found = ((int(start), int(size or 1)) for start, size in _HEADING.findall(patch))
    return [range(start, start + size) for start, size in found if size]


def replacement(old: bytes, new: bytes) -> Replacement | None:
    """The smallest that turns `old` into `new`, if text in a comment can do so byte for byte.

    It cannot carry a carriage return, another encoding than UTF-8, a byte-order mark or a missing
    final newline, and must not hide control characters.
    """
    was, now = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    # Each side keeps a line: a comment needs one to stand on, and an empty block is ambiguous.
    spare = min(len(was), len(now)) - 1
    start = end = 0
    while start < spare and was[start] == now[start]:
        start += 1
    while start + end < spare and was[-1 - end] == now[-1 - end]:
        end += 1
    while start and not b"".join(now[start : len(now) - end]).strip():
        start -= 1
    removed, added = b"".join(was[start : len(was) - end]), b"".join(now[start : len(now) - end])
    try:
        old.decode()
        text = added.decode()
    except UnicodeDecodeError:
        return None
    exact = removed.endswith(b"\n") and added.endswith(b"\n") and b"\r" not in old
    if not exact or not text.strip() or "\ufeff" in text or printable(text) != text:
        return None
    return Replacement(range(start + 1, len(was) - end + 1), text)


def within_one(lines: range, hunks: Sequence[range]) -> bool:
    return any(lines[0] in hunk and lines[-1] in hunk for hunk in hunks)


def anchor(lines: range, hunks: Sequence[range]) -> int | None:
    """The first of these lines that the diff shows."""
    return next((line for line in lines if any(line in hunk for hunk in hunks)), None)
