"""Takes named definitions from a later version of a module into an earlier one."""

import ast
import io

from coderefine import CoderefineError


def _names(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {statement.name}
        case ast.Assign(targets=targets):
            return {each.id for each in targets if isinstance(each, ast.Name)}
        case ast.AnnAssign(target=ast.Name(id=name)):
            return {name}
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {each.asname or each.name for each in aliases}
    return set()


def _body(source: bytes, owner: str) -> list[ast.stmt]:
    """The statements of the class `owner`, or of the module if that is empty."""
    body = ast.parse(source).body
    if not owner:
        return body
    for statement in body:
        if isinstance(statement, ast.ClassDef) and statement.name == owner:
            return statement.body
    raise CoderefineError(f"The class {owner} is not in both versions.")


def _binding(body: list[ast.stmt], name: str) -> ast.stmt | None:
    found = [statement for statement in body if name in _names(statement)]
    if len(found) > 1:
        raise CoderefineError(f"{name} is defined more than once; take its class or file.")
    return found[0] if found else None


def _lines(statement: ast.stmt) -> slice:
    first = min(x.lineno for x in [statement, *getattr(statement, "decorator_list", [])])
    return slice(first - 1, statement.end_lineno)


def _gap(old: list[ast.stmt], new: list[ast.stmt], added: ast.stmt) -> slice:
    """After the nearest earlier neighbour that both have, since it may use what is above it."""
    for neighbour in reversed(new[: new.index(added)]):
        for statement in reversed(old):
            if _names(statement) & _names(neighbour):
                return slice(statement.end_lineno, statement.end_lineno)
    start = _lines(next((x for x in old if _names(x)), old[-1])).start
    return slice(start, start)


def grafted(old: bytes, new: bytes, name: str) -> bytes:
    """`old` with `name` or `Class.name` as `new` has it: replaced, added or removed."""
    owner, _, member = name.rpartition(".")
    old_body, new_body = _body(old, owner), _body(new, owner)
    was, now = _binding(old_body, member), _binding(new_body, member)
    lines = io.BytesIO(old).readlines()
    taken = io.BytesIO(new).readlines()[_lines(now)] if now else []
    if was:
        lines[_lines(was)] = taken
    elif now:
        lines[_gap(old_body, new_body, now)] = [b"\n", *taken]
    else:
        raise CoderefineError(f"Neither version defines {name}.")
    return b"".join(lines)
