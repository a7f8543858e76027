"""Small pieces of a script's syntax."""

import ast
from contextlib import suppress
from typing import Any

MAX_LITERAL = 2000  # items
_MAKERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "range": range, "dict": dict}


def name_node(text: str) -> ast.Name:
    return ast.Name(text, ast.Load())


def parsed(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def literal(node: ast.expr) -> Any:
    """Raises ValueError if it is none. None of the project's code runs here."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) in _MAKERS and not node.keywords:
        parts = list(map(literal, node.args))
        if any(type(each) is range and abs(each.stop - each.start) > MAX_LITERAL for each in parts):
            raise ValueError
        return _MAKERS[ast.unparse(node.func)](*parts)
    return ast.literal_eval(node)


def is_literal(node: ast.expr) -> bool:
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        literal(node)
        return True
    return False


def callee_of(node: ast.AST) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""
