"""Renames a local variable."""

import ast
from collections.abc import Iterator
from functools import partial

import libcst as cst

from coderefine.source import names
from coderefine.source.modules import Modules
from coderefine.source.target import Target
from tasks.edits import scopes
from tasks.edits.syntax import Edit, Syntax, renamed


def edits(function: Target, modules: Modules) -> Iterator[Edit]:
    if not scopes.is_plain(function):
        return
    taken = _fixed(function.node)
    for statement in names.in_scope(function.node.body):
        if isinstance(statement, ast.Assign | ast.For):
            for name in sorted(names.bound(statement) - taken):
                taken.add(name)
                yield Edit(statement, partial(_made, function, name))


def _fixed(function: names.Function) -> set[str]:
    """Names that mean something outside it. Any other can change in all its closures at once."""
    found = set()
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            found.add(node.arg)
        elif isinstance(node, names.Function):
            found.add(node.name)
        elif isinstance(node, names.Import):
            found.update(ast.unparse(node).replace(".", " ").replace(",", " ").split())
    return found


def _made(function: Target, name: str) -> dict[str, bytes]:
    syntax = Syntax(function.file)
    old = syntax.find(function.node, cst.FunctionDef)
    new = scopes.fresh(f"the_{name.strip('_')}", function.file.text)
    changed = old.with_changes(body=renamed(old.body, {name: new}))
    return {function.file.path: syntax.replaced({old: [changed]})}
