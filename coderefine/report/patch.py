"""Unified diffs that `git apply` and `patch -p1` take."""

import difflib
import io
import os
from collections.abc import Mapping

from coderefine.source.files import SourceFile


def patch(before: Mapping[str, bytes | None], after: Mapping[str, bytes | None]) -> bytes:
    """In bytes, since a patch must match each file's own encoding and newlines."""
    paths = sorted(after)
    empty = (path for path in paths if {before.get(path), after[path]} == {None, b""})
    diffs = [_diff(path, before.get(path), after[path]) for path in paths]
    # Last, or Git would take the next file's heading for theirs.
    return b"".join([*diffs, *(_of_empty(path, is_new=after[path] == b"") for path in empty)])


def file_diff(file: SourceFile, new: bytes, prefix: str = "") -> str:
    """As text, for a reader. `prefix` goes before the file's path."""
    path = prefix + file.path
    diff = patch({path: file.data}, {path: new})
    return diff.decode(file.encoding.removesuffix("-sig"), "replace")


def is_diff(code: str) -> bool:
    """An attempt's code is a candidate or, where it edits freely, a diff."""
    return code.startswith("--- ")


def _of_empty(path: str, *, is_new: bool) -> bytes:
    """It has no lines, so only Git's own heading can say that it comes or goes."""
    change = "new" if is_new else "deleted"
    return os.fsencode(f"diff --git a/{path} b/{path}\n{change} file mode 100644\n")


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
