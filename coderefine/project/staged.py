"""The edits that the hook is to examine. Runs on every commit, so it imports little."""

import os
from collections.abc import Collection, Sequence

from coderefine.project import git


# Plain classes, since importing `dataclasses` or `typing` would slow every commit.
class Edit:
    def __init__(self, data: bytes, parents: list[bytes]) -> None:
        self.data = data
        self.parents = parents  # the same file in each commit that it is compared with


class Edits:
    def __init__(self, files: dict[str, Edit], base: str = "HEAD", *, staged: bool = True) -> None:
        self.files = files
        self.base = base
        self.staged = staged  # otherwise they are whole files, as the working tree has them


def edits_to_examine(root: str, only: Sequence[str]) -> Edits:
    """Of the files in `only`, or of all that are staged if that is empty."""
    chosen = {os.path.relpath(path, root).replace(os.sep, "/") for path in only}
    chosen = {path for path in chosen if path.endswith(".py")}
    if only and not chosen:
        return Edits({})
    base = "HEAD"
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        base = git.merge_base(root, start, end)
    # Before the first commit there is no HEAD to name.
    pairs = git.differences(root, "--cached", *([] if base == "HEAD" else [base]))
    origins = {
        new: old
        for old, new in pairs
        if new and new.endswith(".py") and (not only or new in chosen)
    }
    if base == "HEAD" and os.environ.get("PRE_COMMIT") and _is_by_name(root, chosen, origins):
        return _whole_files(root, sorted(chosen))
    return Edits(_staged_edits(root, base, origins), base)


def _is_by_name(root: str, given: set[str], staged: Collection[str]) -> bool:
    """Whether pre-commit was run with `--all-files` or `--files`, which it does not tell a hook.

    For a commit it gives only staged files, and first sets their unstaged edits aside.
    """
    if not given.issubset(staged):
        return not git.is_merging(root)  # then it also gives what differs from the other parent
    if not given or "GIT_INDEX_FILE" in os.environ:  # Git is committing
        return False
    return any(new in given for _, new in git.differences(root))


def _whole_files(root: str, paths: list[str]) -> Edits:
    from coderefine.reading import read_limited
    from coderefine.source.files import MAX_BYTES

    files = {}
    for path, old in git.contents(root, "HEAD", paths).items():
        file = os.path.join(root, path)
        if os.path.isfile(file) and os.path.getsize(file) <= MAX_BYTES:
            data = read_limited(file, path, MAX_BYTES, "split it")
            files[path] = Edit(data, [] if old is None else [old])
    return Edits(files, staged=False)


def _staged_edits(root: str, base: str, origins: dict[str, str | None]) -> dict[str, Edit]:
    staged = git.contents(root, ":0", list(origins))
    before = git.contents(root, base, [old for old in origins.values() if old])
    edits = {}
    for path, origin in origins.items():
        new, old = staged[path] or b"", before.get(origin or "")
        if _may_touch_a_function(old or b"", new):
            edits[path] = Edit(new, [] if old is None else [old])
    # What a merge brings in was looked at when it was first committed.
    for parent in _other_parents() if edits else ():
        for path, data in git.contents(root, parent, list(edits)).items():
            if data is not None:
                edits[path].parents.append(data)
    return edits


def _other_parents() -> list[str]:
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
