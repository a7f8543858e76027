"""The staged edits that may touch a function. Runs on every commit, so it imports little."""

import os
from collections.abc import Sequence

from coderefine.project import git

# Each staged file, then the same file in each parent commit that has it.
Edits = dict[str, tuple[bytes, list[bytes]]]


def staged_edits(root: str, only: Sequence[str]) -> Edits:
    """Of the files in `only`, or of all if that is empty."""
    chosen = {os.path.relpath(path, root).replace(os.sep, "/") for path in only}
    if chosen and not any(path.endswith(".py") for path in chosen):
        return {}
    origins = {
        new: old
        for old, new in git.differences(root, "--cached")
        if new and new.endswith(".py") and (not chosen or new in chosen)
    }
    staged = git.contents(root, ":0", list(origins))
    head = git.contents(root, "HEAD", [old for old in origins.values() if old])
    edits: Edits = {}
    for path, origin in origins.items():
        new, old = staged[path] or b"", head.get(origin or "")
        if _may_touch_a_function(old or b"", new):
            edits[path] = (new, [] if old is None else [old])
    # What a merge brings in was looked at when it was first committed.
    for parent in _other_parents(root) if edits else ():
        for path, data in git.contents(root, parent, list(edits)).items():
            if data is not None:
                edits[path][1].append(data)
    return edits


def _other_parents(root: str) -> list[str]:
    # A merge without conflicts runs its hook before MERGE_HEAD is written, but names it thus.
    named = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    return named or ["MERGE_HEAD"]


def _may_touch_a_function(old: bytes, new: bytes) -> bool:
    """A cheap first look; `source.changes` has the last word."""
    if b"def" not in new or old == new:
        return False
    import ast
    import warnings

    def functions(data: bytes) -> set[tuple[bytes, ...]]:
        lines, found = data.splitlines(), set()
        pending: list[tuple[bytes, ast.AST]] = [(b"", ast.parse(data))]
        while pending:
            scope, node = pending.pop()
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                start = min(x.lineno for x in (node, *node.decorator_list))
                code = lines[start - 1 : node.end_lineno]
                found.add((scope, *(x for x in code if x.strip())))
            elif not isinstance(node, ast.expr):
                scope += getattr(node, "name", "").encode() if hasattr(node, "bases") else b""
                pending += ((scope, child) for child in ast.iter_child_nodes(node))
        return found

    try:
        with warnings.catch_warnings(action="ignore"):
            return not functions(new) <= functions(old)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
