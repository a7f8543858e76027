"""Indentation, comments and blank lines."""

import ast
import tokenize
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from coderefine.source.names import Definition, first_line, in_scope

_NOT_CODE = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


class HeaderEnd(NamedTuple):
    line: int
    column: int  # after the colon


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t\f"))].rpartition("\f")[2]


def indent_unit(lines: Sequence[str], body: Sequence[ast.stmt]) -> str:
    """One level of indentation, as the first indented definition in `body` has it."""
    for node in in_scope(body):
        if isinstance(node, Definition):
            outer, inner = (indentation(lines[x.lineno - 1]) for x in (node, node.body[0]))
            if inner != outer and inner.startswith(outer):
                return inner[len(outer) :]
    return "    "


def reindent(
    lines: Sequence[str], base: str, unit: str | None = None, prose: Container[int] = ()
) -> list[str]:
    """One statement moved to the indentation `base`, with `unit` for each level if given.

    Lines inside a string are its value, and stay as they are unless their index is in `prose`.
    """
    quoted, depths, old_base, old_unit = _indents(lines)
    moved = []
    for row, line in enumerate(lines):
        old = indentation(line)
        if (row in quoted and row not in prose) or not line.strip():
            moved.append(line)
        elif row not in depths and not old.startswith(old_base):
            moved.append(line)  # a comment or continuation left of its statement
        else:
            extra = old[len(old_base) :]
            if unit and row in depths:
                extra = unit * depths[row]
            elif unit and old_unit:
                extra = extra.replace(old_unit, unit)
            moved.append(base + extra + line.lstrip(" \t\f"))
    return moved


class _Indents(NamedTuple):
    quoted: set[int]  # the indexes of the lines that go on with a string
    depths: dict[int, int]  # of the lines that start a statement
    base: str
    unit: str


def _indents(lines: Sequence[str]) -> _Indents:
    quoted: set[int] = set()
    depths: dict[int, int] = {}
    levels: list[str] = []
    unit, starting = "", True
    for token in _tokens(lines):
        (first, _), (last, _) = token.start, token.end
        row = first - 1
        quoted.update(range(row + 1, last))
        if token.type == tokenize.NEWLINE:
            starting = True
        elif starting and token.type not in _NOT_CODE:
            starting, old = False, indentation(lines[row])
            while levels and len(levels[-1]) > len(old):
                levels.pop()
            if not levels or len(old) > len(levels[-1]):
                unit = unit or (old[len(levels[-1]) :] if levels else "")
                levels.append(old)
            depths[row] = len(levels) - 1
    return _Indents(quoted, depths, levels[0] if levels else "", unit)


def header_end(lines: Sequence[str], node: Definition) -> HeaderEnd:
    """Where a `def` or `class` heading ends."""
    depth = 0
    for token in _tokens(lines[node.lineno - 1 : node.end_lineno]):
        if token.type == tokenize.OP:
            depth += (token.string in "([{") - (token.string in ")]}")
            if token.string == ":" and not depth:
                row, column = token.end
                return HeaderEnd(node.lineno + row - 1, column)
    raise AssertionError("a definition has a colon")


def start_line(lines: Sequence[str], node: ast.stmt) -> int:
    """The line of the statement's first token, which is above a decorator in parentheses."""
    line = first_line(node)
    while line < node.lineno and not lines[line - 1].lstrip().startswith("@"):
        line -= 1
    return line


def comments_start(lines: Sequence[str], node: ast.stmt, floor: int) -> int:
    """The first line of the comments directly above the statement, but after line `floor`."""
    line = start_line(lines, node)
    while line - 1 > floor and lines[line - 2].lstrip().startswith("#"):
        line -= 1
    return line


def lines_above(lines: Sequence[str], node: ast.stmt, floor: int) -> int:
    """How many precede the statement and its comments. The statement before ends on `floor`."""
    start = comments_start(lines, node, floor)
    # Comments that open the file are its shebang, encoding or licence.
    return (start_line(lines, node) if start <= 2 and not floor else start) - 1


def starts_line(lines: Sequence[str], node: ast.stmt) -> bool:
    """Whether nothing precedes the statement on its line. `ast` counts columns in bytes."""
    return not lines[node.lineno - 1].encode()[: node.col_offset].strip()


def _tokens(lines: Sequence[str]) -> Iterator[tokenize.TokenInfo]:
    # A bracket inside a newer Python's f-string can look unclosed, which shows only at the end.
    with suppress(tokenize.TokenError):
        yield from tokenize.generate_tokens(iter(lines).__next__)
