"""Small faults in a function, of the kinds that mutation testers make."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

from coderefine.source import names
from coderefine.source.files import SourceFile

_SWAPS: dict[type, type] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.FloorDiv,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


class Mutation(NamedTuple):
    position: str  # of what it replaces, as `ast` counts: LINE:COLUMN-LINE:COLUMN
    kind: str


class Mutant(NamedTuple):
    mutation: Mutation
    statement: ast.stmt  # the innermost that holds it
    old: ast.expr | ast.stmt
    new: ast.AST

    def applied(self, file: SourceFile) -> bytes:
        """The rest of the file stays as it is, byte for byte."""
        old, lines = self.old, file.data.splitlines(keepends=True)
        assert old.end_lineno and old.end_col_offset is not None
        start = sum(map(len, lines[: old.lineno - 1])) + old.col_offset
        end = sum(map(len, lines[: old.end_lineno - 1])) + old.end_col_offset
        text = ast.unparse(self.new)
        text = f"({text})" if isinstance(old, ast.expr) else text
        return file.data[:start] + text.encode() + file.data[end:]


def _changes(node: ast.AST) -> Iterator[tuple[str, ast.expr | ast.stmt, ast.AST]]:
    def having(field: str, value: object) -> ast.AST:
        changed = copy.copy(node)
        setattr(changed, field, value)
        return changed

    if isinstance(node, ast.Compare) and type(node.ops[0]) in _SWAPS:
        yield "comparison", node, having("ops", [_SWAPS[type(node.ops[0])](), *node.ops[1:]])
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign) and type(node.op) in _SWAPS:
        yield "operator", node, having("op", _SWAPS[type(node.op)]())
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        value = not node.value if isinstance(node.value, bool) else node.value + 1
        yield "constant", node, ast.Constant(value)
    if isinstance(node, ast.If | ast.IfExp):
        yield "condition", node.test, ast.BoolOp(ast.And(), [node.test, ast.Constant(False)])


def mutants(function: names.Function) -> Iterator[Mutant]:
    pending: list[tuple[ast.AST, ast.stmt]] = [(each, each) for each in function.body]
    for node, statement in pending:
        for kind, old, new in _changes(node):
            position = f"{old.lineno}:{old.col_offset}-{old.end_lineno}:{old.end_col_offset}"
            yield Mutant(Mutation(position, kind), statement, old, new)
        # Before Python 3.12, positions inside an f-string are not to be trusted.
        for child in () if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node):
            pending.append((child, child if isinstance(child, ast.stmt) else statement))
