"""Moves what a statement computes into a new private helper."""

import ast
from collections.abc import Iterator
from functools import partial

import libcst as cst

from coderefine.source import names
from coderefine.source.modules import Modules
from coderefine.source.target import Target
from tasks.edits import scopes
from tasks.edits.syntax import Edit, Syntax, statement, value_of, with_value

_FEWEST_NODES = 10  # of an expression that someone might give a name


def edits(function: Target, modules: Modules) -> Iterator[Edit]:
    if not scopes.is_plain(function) or scopes.counts_frames(function.file):
        return
    for node in scopes.statements(function):
        value = node.value if isinstance(node, ast.Assign | ast.Return) else None
        if not value or len(list(ast.walk(value))) < _FEWEST_NODES:
            continue
        if scopes.holds(value, *scopes.LAZY, *scopes.PAUSES) or scopes.needs_its_class(value):
            continue
        needed = names.used(value) & scopes.variables(function.node)
        # Arguments are read at once, though the expression might never have got to them.
        if needed <= _surely_bound(function.node, node) and not _is_async(value):
            yield Edit(node, partial(_made, function, node, sorted(needed)))


def _is_async(value: ast.expr) -> bool:
    return any(isinstance(x, ast.comprehension) and x.is_async for x in ast.walk(value))


def _surely_bound(function: names.Function, place: ast.stmt) -> set[str]:
    found = scopes.parameters(function)
    for node in (function, *names.in_scope(function.body)):
        body = getattr(node, "body", [])
        if body and body[0].lineno <= place.lineno <= names.last_line(body[-1]):
            earlier = (x for x in body if names.last_line(x) < place.lineno)
            found |= names.bound(*(x for x in earlier if isinstance(x, ast.Assign)))
            found |= names.bound(node.target) if isinstance(node, ast.For) else set()
    deleted = names.bound(*(x for x in ast.walk(function) if isinstance(x, ast.Delete)))
    return found - deleted - scopes.caught(function)


def _made(function: Target, node: ast.stmt, needed: list[str]) -> dict[str, bytes]:
    syntax = Syntax(function.file)
    line = syntax.find(node, cst.SimpleStatementLine)
    name = scopes.fresh(f"_{function.node.name.strip('_')}_part", function.file.text)
    helper = cst.FunctionDef(
        cst.Name(name),
        cst.Parameters([cst.Param(cst.Name(each)) for each in needed]),
        cst.IndentedBlock([statement(cst.Return(value_of(line)))]),
        leading_lines=[cst.EmptyLine(), cst.EmptyLine()],
    )
    call = cst.parse_expression(f"{name}({', '.join(needed)})")
    # Above it, since the function may be called while its module is imported.
    top = (
        syntax.find(function.classes[0], cst.ClassDef)
        if function.classes
        else syntax.find(function.node, cst.FunctionDef)
    )
    return {
        function.file.path: syntax.replaced({line: [with_value(line, call)], top: [helper, top]})
    }
