"""Modules that are imported for what they do to others, and the order in which that happens."""

import ast
from collections.abc import Iterator

from coderefine.source import mentions, names
from coderefine.source.files import SourceFile
from coderefine.source.modules import Modules
from coderefine.source.patch import FileChange, functions_of, is_reordered


def acted_on(statement: ast.stmt) -> set[str]:
    """A call whose result is dropped is made for its effect on whatever it starts from."""
    root: ast.AST = statement.value if isinstance(statement, ast.Expr) else statement
    while isinstance(root, ast.Call | ast.Attribute | ast.Subscript):
        root = root.func if isinstance(root, ast.Call) else root.value
    return {root.id} if isinstance(root, ast.Name) else names.altered(statement)


def acts_on(modules: Modules, path: str) -> Iterator[tuple[str, str]]:
    """The project's names that it decorates with, calls or changes as it is imported, each with
    the path that it is taken from."""
    body = [x for x in modules.file(path).tree.body if not names.is_main_guard(x)]
    statements = list(names.in_scope(body))
    decorators = (x for each in statements for x in getattr(each, "decorator_list", ()))
    acted = names.used(*decorators).union(*map(acted_on, statements))
    for node in (each for each in statements if isinstance(each, ast.ImportFrom)):
        for home in modules.find(node.module or "", path, node.level):
            taken = (x.name for x in node.names if names.alias_name(x) in acted)
            yield from ((name, home) for name in taken if not is_idle(modules.file(home), name))


def is_idle(file: SourceFile, name: str) -> bool:
    """Whether it is a function that only checks or wraps what it is given."""
    pending: list[ast.AST] = [x.node for x in functions_of(file) if x.name == name]
    for node in pending:
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        is_store = (
            isinstance(node, ast.Attribute | ast.Subscript) and type(node.ctx) is not ast.Load
        )
        if is_call or is_store or isinstance(node, ast.Global):
            return False
        # What a wrapper does, it does when it is called.
        inner = ast.iter_child_nodes(node)
        pending += (x for x in inner if not (isinstance(x, names.Function) and _is_wrapper(x)))
    return bool(pending)


def _is_wrapper(function: names.Function) -> bool:
    return bool(function.args.vararg) or "wraps" in " ".join(
        map(ast.unparse, function.decorator_list)
    )


def reordered(modules: Modules, change: FileChange) -> Iterator[str]:
    """The functions that keep what they are given, and are now given it in another order."""
    was, now = (list(imported_in_order(modules, each)) for each in (change.old, change.new))
    by_function: dict[tuple[str, str], list[str]] = {}
    for path in was if is_reordered(was, now) else ():
        for each in acts_on(modules, path):
            by_function.setdefault(each, []).append(path)
    for (name, home), paths in by_function.items():
        keeping = (x for x in functions_of(modules.file(home)) if mentions.written_by(x))
        if is_reordered(paths, now) and any(each.name == name for each in keeping):
            yield name


def imported_in_order(modules: Modules, file: SourceFile) -> Iterator[str]:
    """The project's modules that its top level imports."""
    for node in names.in_scope(file.tree.body):
        if isinstance(node, ast.Import):
            yield from (x for alias in node.names for x in modules.find(alias.name))
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module or ''}.{alias.name}".lstrip(".")
                found = (modules.find(x, file.path, node.level) for x in (inner, node.module or ""))
                yield from next(filter(None, found), ())
