"""Adds probes to code, so that running it tells which lines and branches were reached.

Probes cost far less than tracing, see branches within a line, and work alike on every Python.
"""

from __future__ import annotations

import ast
from typing import Any

from .loader import DEFS, body_start

REACHED = "__coderefine_reached__"


class Marker(ast.NodeTransformer):
    """`table[n]` is probe n's [path, line, kind, line of its def]."""

    def __init__(self) -> None:
        self.table: list[list[Any]] = []
        self._path = ""
        self._def_line = 0  # 0 outside any function

    def marked(self, node: ast.AST, path: str) -> Any:
        self._path = path
        return self.visit(node)

    def _probe(self, at: Any, kind: str) -> ast.expr:
        self.table.append([self._path, at.lineno, kind, self._def_line])
        number = ast.Constant(len(self.table) - 1)
        return ast.copy_location(ast.Call(ast.Name(REACHED, ast.Load()), [number], []), at)

    def _statement(self, at: Any, kind: str) -> ast.stmt:
        return ast.copy_location(ast.Expr(self._probe(at, kind)), at)

    def _before(self, value: ast.expr, kind: str) -> ast.expr:
        return ast.copy_location(ast.BoolOp(ast.Or(), [self._probe(value, kind), value]), value)

    def generic_visit(self, node: Any) -> Any:
        outer = self._def_line
        if isinstance(node, DEFS):
            self._def_line = outer or node.lineno
            node.body = [self.visit(each) for each in node.body]
        else:
            super().generic_visit(node)
        if self._def_line:
            self._mark(node)
        self._def_line = outer
        return node

    def _mark(self, node: Any) -> None:
        if isinstance(node, ast.IfExp):
            for field in ("body", "orelse"):
                arm = getattr(node, field)
                own_line = arm.lineno != node.test.lineno
                setattr(node, field, self._before(arm, "block" if own_line else "branch"))
        elif isinstance(node, ast.BoolOp):
            node.values[1:] = [self._before(value, "branch") for value in node.values[1:]]
        elif isinstance(node, (ast.ListComp, ast.SetComp, ast.GeneratorExp)):
            node.elt = self._before(node.elt, "block")  # a loop's body in all but layout
        elif not isinstance(node, (ast.Lambda, ast.ClassDef)):
            for field in ("body", "orelse", "finalbody"):
                if getattr(node, field, None):
                    start = body_start(node) if isinstance(node, DEFS) else 0
                    self._mark_block(getattr(node, field), start)
            if isinstance(node, ast.If) and not node.orelse:
                node.orelse = [self._statement(node, "branch")]

    def _mark_block(self, block: list[ast.stmt], start: int) -> None:
        marked = block[:start]
        for at, statement in enumerate(block[start:]):
            marked += [self._statement(statement, "line" if at else "block"), statement]
        block[:] = marked
