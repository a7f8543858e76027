"""Which names a statement binds and uses."""

import ast
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_HINT = (ast.arg, "annotation")


def first_line(node: ast.stmt) -> int:
    """Where the statement starts, decorators included."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def is_text(node: ast.AST) -> bool:
    """Whether it is a docstring, or another string that stands alone."""
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    )


def is_filler(node: ast.stmt) -> bool:
    """A docstring, `...` or `pass`, which stand for what the writer left out."""
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in used(node.test)


def without_docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    return body[1:] if body and is_text(body[0]) else body


def in_scope(body: Iterable[ast.AST]) -> Iterator[ast.stmt]:
    """The statements of one scope in order, those under `if`, `try` and the like included."""
    for node in body:
        if isinstance(node, ast.stmt):
            yield node
        if not isinstance(node, Definition | ast.expr):
            yield from in_scope(ast.iter_child_nodes(node))


def alias_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def import_line(statement: Import, aliases: list[ast.alias]) -> str:
    """The statement's text, with only these of its names."""
    return ast.unparse(type(statement)(**{**dict(ast.iter_fields(statement)), "names": aliases}))


def bound(*statements: ast.AST) -> set[str]:
    """The names that the statements bind in their own scope."""
    names, pending = set(), list(statements)
    while pending:
        node = pending.pop()
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(alias_name(node))
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif not isinstance(node, _SCOPES):
            pending.extend(ast.iter_child_nodes(node))
    return names


def used(*nodes: ast.AST) -> set[str]:
    """The names that the code takes from the scope around it."""
    names: set[str] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, Function):
            local = bound(*node.body) | {x.arg for x in parameters(node)}
            names |= (used(*node.body) - local) | declared_global(node)
            pending.extend(_heading(node))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        else:
            if isinstance(node, ast.AugAssign):
                names |= bound(node.target)
            pending.extend(ast.iter_child_nodes(node))
    return names


def used_at_once(statement: ast.stmt) -> set[str]:
    """The names that running the statement looks up, leaving out the bodies of functions."""
    if isinstance(statement, Function):
        return used(*_heading(statement))
    if isinstance(statement, ast.ClassDef):
        return used(*class_heading(statement)).union(*map(used_at_once, statement.body))
    return used(statement)


def attributes(*nodes: ast.AST) -> set[str]:
    return {x.attr for node in nodes for x in ast.walk(node) if isinstance(x, ast.Attribute)}


def mentioned(*nodes: ast.AST) -> set[str]:
    """The names and attributes that the code uses."""
    return used(*nodes) | attributes(*nodes)


def declared_global(function: Function) -> set[str]:
    """By it, or by a function within it."""
    return {name for x in ast.walk(function) if isinstance(x, ast.Global) for name in x.names}


def altered(statement: ast.stmt) -> set[str]:
    """The names whose objects the statement seems to change: `A[k] = v`, `A.add(v)`."""
    names = set()
    for node in in_scope([statement]):
        places: list[ast.expr] = []
        if isinstance(node, ast.Assign | ast.Delete):
            places = node.targets
        elif isinstance(node, ast.AugAssign | ast.AnnAssign):
            places = [node.target]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            places = [node.value.func]
        for place in places:
            base = place
            while isinstance(base, ast.Attribute | ast.Subscript):
                base = base.value
            if base is not place and isinstance(base, ast.Name):
                names.add(base.id)
    return names


def affected(statement: ast.stmt) -> set[str]:
    """The names that the statement binds or alters."""
    return bound(statement) | altered(statement)


def class_heading(cls: ast.ClassDef) -> list[ast.expr | ast.keyword]:
    return [*cls.decorator_list, *cls.bases, *cls.keywords]


def parameters(function: Function) -> list[ast.arg]:
    args = function.args
    every = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    return [arg for arg in every if arg]


def marks(function: Function) -> set[str]:
    """The last names of its decorators."""
    called = (getattr(each, "func", each) for each in function.decorator_list)
    return {ast.unparse(each).rpartition(".")[-1] for each in called}


def hints(function: Function) -> list[str]:
    """Of each parameter; "" where it has none."""
    return [ast.unparse(x.annotation) if x.annotation else "" for x in parameters(function)]


def shape(node: ast.AST, *, bodies: bool = True) -> tuple[object, ...]:
    """Equal for code that differs only in layout, comments, docstrings and functions' hints."""
    # A loop, because a long sum or `elif` chain is deeper than Python's stack.
    parts: list[object] = []
    pending: list[object] = [node]
    while pending:
        item = pending.pop()
        if isinstance(item, Function) and not bodies:
            parts.append(item.name)
        elif isinstance(item, ast.AST):
            parts.append(type(item))
            for name, value in ast.iter_fields(item):
                if name == "body" and isinstance(item, Definition | ast.Module):
                    pending.append(without_docstring(value))
                elif name not in ("returns", "kind") and (type(item), name) != _HINT:
                    pending.append(value)
        elif isinstance(item, list):
            parts.append(len(item))
            pending.extend(item)
        else:
            parts.append((type(item), item))
    return tuple(parts)


def _heading(function: Function) -> list[ast.AST]:
    return [*function.decorator_list, function.args, *filter(None, [function.returns])]
