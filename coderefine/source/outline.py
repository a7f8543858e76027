"""A file as a row of pieces: its top-level statements, with each class opened into its members.

Joined, the pieces give the file's text again, so edits can be made and undone piece by piece.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from coderefine.source import layout, names
from coderefine.source.files import parse, split_lines


@dataclass(frozen=True)
class Piece:
    name: str  # "Cart.total", "LIMIT", "import re"; a class's own name stands for its heading
    repeat: int  # how many earlier pieces have that name
    owner: str  # the class that it is a member of, or ""
    text: str  # with the comments and blank lines above it
    node: ast.stmt | None = field(compare=False)  # None for what follows the last statement
    start: int = field(compare=False)  # the number of lines above it

    @property
    def key(self) -> tuple[str, int]:
        return self.name, self.repeat


def outline(text: str) -> list[Piece]:
    """Raises SyntaxError."""
    lines, pieces, start = split_lines(text), [], 0
    seen = Counter[str]()
    for owner, node, end in _ends(lines, parse(text).body, ""):
        if end > start:  # else it shares its line with the last
            name = f"{owner}.{_name(node)}" if owner else _name(node)
            pieces.append(Piece(name, seen[name], owner, "".join(lines[start:end]), node, start))
            seen[name] += 1
            start = end
    return [*pieces, Piece("the end of the file", 0, "", "".join(lines[start:]), None, start)]


def joined(texts: Sequence[str]) -> str:
    """A piece that once ended a file may lack its newline."""
    *most, last = [text for text in texts if text] or [""]
    return "".join(text.removesuffix("\n") + "\n" for text in most) + last


def _ends(
    lines: Sequence[str], body: Sequence[ast.stmt], owner: str
) -> Iterator[tuple[str, ast.stmt, int]]:
    for node in body:
        if isinstance(node, ast.ClassDef) and layout.starts_line(lines, node.body[0]):
            yield owner, node, layout.header_end(lines, node).line
            yield from _ends(lines, node.body, f"{owner}.{node.name}" if owner else node.name)
        else:
            yield owner, node, names.last_line(node)


def _name(node: ast.stmt) -> str:
    if isinstance(node, ast.ImportFrom):
        return f"from {'.' * node.level}{node.module or ''} import"
    if isinstance(node, ast.Import):
        return ast.unparse(node)
    if names.is_text(node):
        return "__doc__"
    return ", ".join(sorted(names.affected(node))) or "a statement"
