"""The reverse of splicing: reads a candidate back out of a changed file."""

import ast

from coderefine.source import layout, names
from coderefine.source.files import SourceFile
from coderefine.source.target import Target, find_target


def extract(target: Target, changed: SourceFile) -> str:
    """The target as `changed` has it, after the imports, constants and helpers that are new."""
    new = find_target(changed, target.name)
    parts = _added(target.file.tree.body, changed.tree.body, new, "")
    if new.classes and target.classes:
        base = "    "
        if members := _added(target.classes[-1].body, new.classes[-1].body, new, base):
            members.append(_text(changed, new.node, 0, base))
            return "\n\n".join([*parts, f"class {new.classes[-1].name}:\n" + "\n".join(members)])
    return "\n\n".join([*parts, new.code])


def _added(old: list[ast.stmt], body: list[ast.stmt], new: Target, base: str) -> list[str]:
    known = {names.shape(node) for node in old}
    parts: list[str] = []
    floor, spaced = 0, True
    for node in names.without_docstring(body):
        holds_target = node.lineno <= new.def_line <= names.last_line(node)
        if not holds_target and names.shape(node) not in known:
            # The comment above a new import belongs to the file, not to the import.
            text = _text(new.file, node, 0 if isinstance(node, names.Import) else floor, base)
            if spaced or isinstance(node, names.Definition):
                parts.append(text)
            else:
                parts[-1] += text
            spaced = isinstance(node, names.Definition)
        floor = names.last_line(node)
    return parts


def _text(file: SourceFile, node: ast.stmt, floor: int, base: str) -> str:
    """With its comments back to line `floor`, or with none if that is 0."""
    start = layout.comments_start(file.lines, node, floor or node.lineno)
    moved = layout.reindent(file.lines[start - 1 : node.end_lineno], base, "    ")
    return "".join(moved).removesuffix("\n") + "\n"
