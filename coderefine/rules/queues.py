"""Taking from or adding to the front of a list moves every other item."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from coderefine.rules.function import Function
from coderefine.rules.nodes import assignment, code, method, path, squeezed, subscript
from coderefine.rules.waste import Replacements, Rewrite, Rule, Waste

_SHARED_METHODS = ("append", "extend", "clear", "count", "reverse")


class _Front(NamedTuple):
    items: cst.BaseExpression
    call: str  # the deque's that does the same


def _at_front(node: cst.CSTNode) -> _Front | None:
    """None unless `node` works at a list's front."""
    if isinstance(node, cst.Del) and (index := subscript(node.target)) and code(index) == "0":
        return _Front(cst.ensure_type(node.target, cst.Subscript).value, "popleft()")
    if isinstance(node, cst.Call) and node.args and code(node.args[0].value) == "0":
        if (items := method(node, "pop")) and len(node.args) == 1:
            return _Front(items, "popleft()")
        if (items := method(node, "insert")) and len(node.args) == 2:
            return _Front(items, f"appendleft({code(node.args[1].value)})")
    return None


def list_as_queue(function: Function) -> Iterator[Waste]:
    for node in (*function.all(cst.Call), *function.all(cst.Del)):
        front, loops = _at_front(node), function.loops(node)
        if not front or not loops or not (name := path(front.items)):
            continue
        made_anew = any(c.rebinds for c in function.changes(name, within=function.extent(loops[0])))
        if made_anew or name == "sys.path" or function.kind(front.items) not in ("list", None):
            continue
        rewrite = _as_deque(function, front.items)
        yield Waste(
            node,
            f"`{code(node)}` moves every other item of the list on every turn. Add `from "
            f"collections import deque`, make `{name}` a `deque(...)`, and use "
            f"`{name}.{front.call}`. Convert it with `list({name})` wherever it is returned.",
            rewrite,
            severity="minor",  # the move is a fast one, and tells only from thousands of items
            sure=function.kind(front.items) == "list",
        )


def _as_deque(function: Function, items: cst.BaseExpression) -> Rewrite | None:
    """Make a list that the function owns a deque, if each use of it works on one."""
    found = function.definition(items)
    if not found or path(found.value) or function.kind(found.value) != "list":
        return None
    (statement, value), name = found, code(items)
    inner = value.args[0].value if isinstance(value, cst.Call) and value.args else value
    start = code(inner if function.builtin(value) == "list" else value)
    made = f"deque({'' if start in ('[]', 'list()') else start})"
    replace: Replacements = {value: made}
    if isinstance(statement, cst.AnnAssign):
        hint = code(statement.annotation.annotation)
        replace[statement.annotation.annotation] = "deque" + "".join(hint.partition("[")[1:])
    for use in function.uses(name):
        user = function.parent[use]
        outer = function.parent[user]
        if front := _at_front(outer) if isinstance(user, cst.Attribute | cst.Subscript) else None:
            replace[outer] = f"{name}.{front.call}"
        elif isinstance(user, cst.Return):
            replace[use] = f"list({name})"
        elif statement not in (user, outer) and not _works_on_deque(function, user, outer):
            return None
    return Rewrite(replace, imports=("from collections import deque",))


def _works_on_deque(function: Function, user: cst.CSTNode, outer: cst.CSTNode) -> bool:
    if isinstance(user, cst.Attribute):
        bare_pop = method(outer, "pop") and isinstance(outer, cst.Call) and not outer.args
        return bool(bare_pop or method(outer, *_SHARED_METHODS))
    if isinstance(user, cst.Subscript):
        return (index := subscript(user)) is not None and squeezed(index) in ("0", "-1")
    if isinstance(user, cst.Arg):
        readers = ("len", "list", "tuple", "set", "sum", "min", "max", "sorted", "bool")
        return function.builtin(outer) in readers or method(outer, "join", "extend") is not None
    if isinstance(user, cst.ComparisonTarget):
        return isinstance(user.operator, cst.In | cst.NotIn)
    tests = cst.While | cst.If | cst.UnaryOperation | cst.BooleanOperation
    return isinstance(user, tests | cst.For | cst.CompFor)


def slice_to_advance(function: Function) -> Iterator[Waste]:
    for statement in function.all(cst.Assign):
        parts, loops = assignment(statement), function.loops(statement)
        if not parts or not loops or not isinstance(loops[0], cst.While):
            continue
        target, value = parts
        window = subscript(value)
        if not isinstance(window, cst.Slice) or window.upper or not window.lower:
            continue
        name, step = code(target), code(window.lower)
        if code(value).startswith(f"{name}[") and name in function.reads(loops[0].test):
            yield Waste(
                statement,
                f"`{code(statement)}` copies all that is left on every turn. Leave `{name}` as it "
                f"is: keep a position `start = 0`, advance it with `start += {step}`, and read "
                f"from `{name}[start]` on.",
                sure=step == "1" and function.kind(target) == "list",
            )


RULES = (
    Rule("list-as-queue", list_as_queue, ("loop:<front>",)),
    Rule("slice-to-advance", slice_to_advance, ("loop:<slice>",)),
)
