"""The parts of its file that a target uses, for a model to read beside it."""

import ast

from coderefine.source import layout, names
from coderefine.source.names import Definition, Function, Import
from coderefine.source.target import Target

# Past these, a value or a body is shown as `...`: whole or not at all, never cut short.
_VALUE_CHARACTERS = 600
_BODY_LINES = 40
_TOTAL_CHARACTERS = 8000


def context(target: Target) -> str:
    """Its imports, constants, helpers and class, in the file's order, without the target."""
    if target.outer:  # whose variables it may use
        holder = target.judged
        return "\n".join(filter(None, [context(holder), holder.code]))
    text = _render(target, _BODY_LINES)
    return text if len(text) <= _TOTAL_CHARACTERS else _render(target, 0)


def _render(target: Target, body_lines: int) -> str:
    reached = names.attributes(target.node)
    helpers, wanted = _needed(target, reached)
    imports, parts = [], []
    for node in target.file.tree.body:
        if isinstance(node, Import):
            if aliases := [x for x in node.names if names.alias_name(x) in wanted | {"*"}]:
                imports.append(names.import_line(node, aliases) + "\n")
        elif node.lineno <= target.def_line <= names.last_line(node):
            if target.classes:
                parts.append(_show(target, target.classes[-1], reached, body_lines))
        elif node in helpers or (not isinstance(node, Definition) and names.bound(node) & wanted):
            parts.append(_show(target, node, reached, body_lines))
    return "\n".join(filter(None, ["".join(imports), *parts]))


def _needed(target: Target, reached: set[str]) -> tuple[list[Definition], set[str]]:
    """The helpers that it uses, and the names that it and they do."""
    members = [x for outer in target.classes[-1:] for x in _members(target, outer, reached)]
    wanted = names.used(target.node, *members, *(x for c in target.classes for x in c.bases))
    wanted -= {target.name.partition(".")[0]}
    # Beyond the helpers that it calls itself, only their imports and constants.
    helpers = [x for x in target.file.tree.body if isinstance(x, Definition) and x.name in wanted]
    shown = [
        part
        for x in helpers
        for part in (
            [*x.decorator_list, *x.bases, *_members(target, x, reached)]
            if isinstance(x, ast.ClassDef)
            else [x]
        )
    ]
    wanted |= names.used(*shown, *(x for c in target.classes for x in c.decorator_list))
    return helpers, wanted


def _members(target: Target, holder: ast.ClassDef, reached: set[str]) -> list[ast.stmt]:
    """Its fields, how it is built and compared, and the methods that the target names."""
    wanted = reached | {"__init__", "__post_init__", "__eq__", "__hash__", "__lt__"}
    return [
        x
        for x in holder.body
        if isinstance(x, ast.Assign | ast.AnnAssign)
        or (isinstance(x, Function) and x.name in wanted and x is not target.node)
    ]


def _show(
    target: Target, node: ast.stmt, reached: set[str], body_lines: int, base: str = ""
) -> str:
    lines = target.file.lines
    start, end = layout.start_line(lines, node), names.last_line(node)
    if not layout.starts_line(lines, node):
        return f"{base}{ast.unparse(node)}\n"
    moved = layout.reindent(lines[start - 1 : end], base, "    ")
    whole = "".join(moved).removesuffix("\n") + "\n"
    if isinstance(node, Definition):
        if not layout.starts_line(lines, node.body[0]):
            return whole
        heading = "".join(moved[: layout.header_end(lines, node).line - start + 1])
        inner = base + "    "
        if isinstance(node, ast.ClassDef):
            members = _members(target, node, reached)
            shown = "".join(_show(target, x, reached, body_lines, inner) for x in members)
            return heading + (shown or f"{inner}...\n")
        return whole if end - start < body_lines else f"{heading}{inner}...\n"
    if len(whole) > _VALUE_CHARACTERS:
        kind = type(getattr(node, "value", node)).__name__.lower()
        return f"{base}{' = '.join(sorted(names.bound(node)))} = ...  # a long {kind}\n"
    return whole
