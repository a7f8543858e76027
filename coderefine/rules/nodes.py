"""Small questions about libcst nodes that need no knowledge of the function around them."""

import dataclasses
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import libcst as cst

COMPREHENSIONS = (cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp)

_PRINTER = cst.Module(body=[])
_LAYOUT = re.compile(
    "whitespace|[lr](par|bracket|brace)$|comma|semicolon|header|footer|.*lines|dot|.*colon|equal"
)
_TIGHT = (cst.Name, cst.Attribute, cst.Subscript, cst.Call, cst.Integer, cst.List, cst.ListComp)


class Assignment(NamedTuple):
    target: cst.BaseExpression
    value: cst.BaseExpression


class Sides(NamedTuple):
    left: cst.BaseExpression
    right: cst.BaseExpression


@cache
def _fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    return tuple(f.name for f in dataclasses.fields(kind) if not _LAYOUT.match(f.name))


def children(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """Like `node.children`, which is far slower because it rebuilds the node, less the layout."""
    for name in _fields(type(node)):
        value = getattr(node, name)
        if isinstance(value, list | tuple):
            yield from value
        elif value is not None and not isinstance(value, str) and isinstance(value, cst.CSTNode):
            yield value


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        stack.extend(reversed(list(children(node))))


def code(node: cst.CSTNode) -> str:
    """The node's source, without the parentheses around it unless they belong to it."""
    if isinstance(node, cst.Name):
        return node.value
    if isinstance(node, cst.Tuple | cst.GeneratorExp | cst.NamedExpr):
        node = node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    elif isinstance(node, cst.BaseExpression):
        node = node.with_changes(lpar=[], rpar=[])
    elif isinstance(node, cst.BaseSmallStatement):
        node = node.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)
    return _PRINTER.code_for_node(node).strip()


def operand(node: cst.BaseExpression) -> str:
    """The node's source, safe beside any operator."""
    tight = isinstance(node, (*_TIGHT, cst.Tuple, cst.GeneratorExp, cst.SimpleString))
    return code(node) if tight else f"({code(node)})"


def squeezed(node: cst.CSTNode) -> str:
    """The node's source without white space, for comparing."""
    return "".join(code(node).split())


def path(node: cst.CSTNode | None) -> str | None:
    """`a` or `a.b.c`; None for any other expression."""
    if isinstance(node, cst.Name):
        return node.value
    if isinstance(node, cst.Attribute) and (base := path(node.value)):
        return f"{base}.{node.attr.value}"
    return None


def base_path(node: cst.CSTNode) -> str | None:
    """The path that holds `node`: `a.b` for `a.b[0].c`."""
    while not path(node) and isinstance(node, cst.Attribute | cst.Subscript | cst.Call):
        holder = method(node, "get", "setdefault") if isinstance(node, cst.Call) else node.value
        if holder is None:
            return None
        node = holder
    return path(node)


def assigned(target: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The single targets in `a, (b.c, *d)`."""
    if isinstance(target, cst.Tuple | cst.List):
        for element in target.elements:
            yield from assigned(element.value)
    else:
        yield target


def assignment(node: cst.CSTNode) -> Assignment | None:
    """The parts of `target = value`, annotated or not."""
    if isinstance(node, cst.Assign) and len(node.targets) == 1:
        return Assignment(node.targets[0].target, node.value)
    if isinstance(node, cst.AnnAssign) and node.value:
        return Assignment(node.target, node.value)
    return None


def method(node: cst.CSTNode | None, *names: str) -> cst.BaseExpression | None:
    """The receiver, if `node` calls a method with one of these names."""
    if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
        return node.func.value if node.func.attr.value in names else None
    return None


def only_argument(call: cst.CSTNode | None) -> cst.BaseExpression | None:
    if isinstance(call, cst.Call) and len(call.args) == 1:
        return None if call.args[0].keyword or call.args[0].star else call.args[0].value
    return None


def subscript(node: cst.CSTNode | None) -> cst.BaseExpression | cst.Slice | None:
    """What stands between the brackets of `a[...]`, if it is one index or a slice with no step."""
    if isinstance(node, cst.Subscript) and len(node.slice) == 1:
        inner = node.slice[0].slice
        if isinstance(inner, cst.Index):
            return inner.value
        if isinstance(inner, cst.Slice) and inner.step is None:
            return inner
    return None


def conjuncts(test: cst.BaseExpression) -> list[cst.BaseExpression]:
    if isinstance(test, cst.BooleanOperation) and isinstance(test.operator, cst.And):
        return conjuncts(test.left) + conjuncts(test.right)
    return [test]


def comparison(node: cst.CSTNode | None, *operators: type[cst.BaseCompOp]) -> Sides | None:
    """Both sides, if `node` is a single comparison by one of these operators."""
    if isinstance(node, cst.Comparison) and len(node.comparisons) == 1:
        (right,) = node.comparisons
        if isinstance(right.operator, operators):
            return Sides(node.left, right.comparator)
    return None


def statements(block: cst.BaseSuite) -> list[cst.CSTNode]:
    """A block's statements, with simple ones taken out of their lines."""
    found: list[cst.CSTNode] = []
    for line in block.body:
        found.extend(line.body if isinstance(line, cst.SimpleStatementLine) else [line])
    return found


def is_lone_statement(line: cst.CSTNode) -> bool:
    """Whether it is one simple statement, so that removing it takes the whole line."""
    return isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1


def stem(node: cst.CSTNode) -> str:
    """A word from which to name things made of `node`: `rows` for `self.rows.values()`."""
    words = re.findall(r"[^\W\d]\w*", code(node))
    dull = ("self", "cls", "len", "range", "list", "enumerate", "items", "values", "keys")
    return next((w.strip("_").lower() for w in reversed(words) if w not in dull), "") or "items"
