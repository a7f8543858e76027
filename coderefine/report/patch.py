"""Unified diffs that `git apply` and `patch -p1` take."""

import difflib
import io
import os
from collections.abc import Mapping


def patch(before: Mapping[str, bytes | None], after: Mapping[str, bytes | None]) -> bytes:
    """In bytes, since a patch must match each file's own encoding and newlines."""
    return b"".join(_diff(path, before.get(path), after[path]) for path in sorted(after))


def is_diff(code: str) -> bool:
    """An attempt's code is a candidate or, where it edits freely, a diff."""
    return code.startswith("--- ")


def _diff(path: str, old: bytes | None, new: bytes | None) -> bytes:
    # With a `diff --git` line, Git would silently skip the patch in a monorepo's subfolder.
    name = os.fsencode(path) + (b"\t" if " " in path else b"")
    was, now = io.BytesIO(old or b"").readlines(), io.BytesIO(new or b"").readlines()
    start, end = (
        b"/dev/null" if x is None else side + name for x, side in ((old, b"a/"), (new, b"b/"))
    )
    lines = difflib.diff_bytes(difflib.unified_diff, was, now, start, end)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )
