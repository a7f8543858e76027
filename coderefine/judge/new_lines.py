"""The lines of a changed file that some input must reach before the change can be trusted."""

import ast
import difflib
import re

from coderefine.source.files import SourceFile


def new_lines(old: SourceFile | None, new: SourceFile) -> set[int]:
    edited = _edited(old, new)
    return edited | _newly_guarded(old, new, edited)


def _newly_guarded(old: SourceFile | None, new: SourceFile, edited: set[int]) -> set[int]:
    """A changed condition that was never true has not been tested, though its line ran."""

    def conditions(file: SourceFile | None) -> list[ast.If]:
        return [each for each in ast.walk(file.tree) if isinstance(each, ast.If)] if file else []

    known = {ast.dump(each.test) for each in conditions(old)}
    return {
        each.body[0].lineno
        for each in conditions(new)
        if edited.intersection(range(each.lineno, each.body[0].lineno))
        and ast.dump(each.test) not in known
    }


def _edited(old: SourceFile | None, new: SourceFile) -> set[int]:
    """With the line before a statement that was cut from a nested block, which changes it too."""
    before, after = (each.lines if each else [] for each in (old, new))
    matcher = difflib.SequenceMatcher(None, [*map(str.strip, before)], [*map(str.strip, after)])
    lines: set[int] = set()
    for kind, cut, _, start, end in matcher.get_opcodes():
        if kind != "equal":
            lines.update(range(start + 1, end + 1))
        if kind == "delete" and re.match(r"( {8}|\t\t)\s*[^#\s]", before[cut]):
            lines.add(start)
    return lines
