"""How hard code is to read, by measures that can be stated."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from coderefine.source import names
from coderefine.source.files import parse, split_lines

_BLOCKS = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.Try, ast.TryStar, ast.With, ast.Match)
_POOR = re.compile(r"[a-zA-Z]\d*|(tmp|temp|foo|bar|baz|var|val|res|ret|lst|arr|thing|stuff)\d*")
_CONVENTIONAL = {"i", "j", "k", "n"}


@dataclass(frozen=True)
class Measures:
    complexity: int  # radon's cyclomatic complexity, summed over every function
    nesting: int  # the deepest block
    length: int  # lines of code, without blanks, comments and docstrings
    poor_names: int  # distinct local names that say nothing, such as `a` and `tmp2`


def measure(code: str) -> Measures:
    """Of a function and any helpers beside it. Raises SyntaxError."""
    from radon.visitors import ComplexityVisitor

    if code.lstrip("\n").startswith((" ", "\t")):
        code = "class _:\n" + code
    tree = parse(code)
    nodes = list(ast.walk(tree))
    visitor = ComplexityVisitor.from_ast(tree)
    functions = [*visitor.functions, *(x for holder in visitor.classes for x in holder.methods)]
    prose = {
        line
        for node in nodes
        if isinstance(node, ast.stmt) and names.is_text(node)
        for line in range(node.lineno, names.last_line(node) + 1)
    }
    lines = [x.strip() for row, x in enumerate(split_lines(code), 1) if row not in prose]
    # Parameters are the interface, and a comprehension's variable lives for one line.
    local = names.bound(*(x for f in nodes if isinstance(f, names.Function) for x in f.body))
    return Measures(
        complexity=sum(map(_complexity, functions)),
        nesting=_nesting(tree),
        length=sum(1 for x in lines if x and not x.startswith("#") and x != "class _:"),
        poor_names=sum(1 for name in local - _CONVENTIONAL if _POOR.fullmatch(name)),
    )


def _complexity(function: Any) -> int:
    """radon scores nested functions apart from their parent."""
    return int(function.complexity) + sum(map(_complexity, function.closures))


def _nesting(tree: ast.AST) -> int:
    deepest, pending = 0, [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        deepest = max(deepest, depth)
        for child in ast.iter_child_nodes(node):
            is_elif = isinstance(node, ast.If) and getattr(child, "col_offset", -1) == (
                node.col_offset
            )
            pending.append((child, depth + (isinstance(child, _BLOCKS) and not is_elif)))
    return deepest
