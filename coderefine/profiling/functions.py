"""Finds, in the source, the function that a code object was compiled from."""

import ast
from collections.abc import Callable, Iterator
from functools import cache

from coderefine.errors import CoderefineError
from coderefine.profiling.profile import MODULE, Function
from coderefine.source import names
from coderefine.source.files import SourceFile

_LAMBDA = "<lambda>"


class Functions:
    def __init__(self, read: Callable[[str], SourceFile]) -> None:
        self._read = read
        self._of_file = cache(self._list)

    def find(self, path: str, name: str, first: int) -> Function:
        """A comprehension or a class body counts as the function or module that holds it."""
        module, *functions = self._of_file(path)
        holders = [
            function
            for function in functions
            if function.first <= first <= function.last
            and (name == _LAMBDA or not function.name.endswith(_LAMBDA))
        ]
        return holders[-1] if holders and name != MODULE else module

    def _list(self, path: str) -> list[Function]:
        """The module, then its functions, each before those inside it."""
        try:
            file = self._read(path)
            return [Function(path, MODULE, 1, len(file.lines)), *_walk(path, file.tree, "", None)]
        except (CoderefineError, RecursionError):
            return [Function(path, MODULE)]


def _walk(path: str, parent: ast.AST, prefix: str, target: str | None) -> Iterator[Function]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, names.Function):
            name = prefix + node.name
            outermost = target or f"{path}::{name}"
            yield Function(path, name, names.first_line(node), names.last_line(node), outermost)
            yield from _walk(path, node, f"{name}.", outermost)
        elif isinstance(node, ast.Lambda):
            last = node.end_lineno or node.lineno
            yield Function(path, prefix + _LAMBDA, node.lineno, last, target)
        elif isinstance(node, ast.ClassDef):
            yield from _walk(path, node, f"{prefix}{node.name}.", target)
        else:
            yield from _walk(path, node, prefix, target)
