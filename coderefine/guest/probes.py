"""Compiles probes into the project's code, so that running it tells what was reached.

Probes cost far less than tracing, see branches within a line, and work alike on every Python.
"""

from __future__ import annotations

import ast
import builtins
import copy
import importlib.machinery
import os
from types import CodeType, FrameType
from typing import Any, Callable

from ..wire import messages
from ..wire.messages import Setup, Span
from . import operands, project

_REACHED, _ENTERED = "__coderefine_reached__", "__coderefine_entered__"
_SURVEYING, _AIMING = "__coderefine_surveying__", "__coderefine_aiming__"
_OPERAND = "__coderefine_operand__"

reached: set[int] = set()
touching: set[int] = set()
entries: dict[tuple[str, int], int] = {}  # probes, by the file and first line of their function
# Called with the probe's number as a function that records or assumes is entered.
_listeners: list[Callable[[int], None]] = []
by_file: dict[str, dict[tuple[str, Span], int]] = {}  # what is not here is imported as it is
_file_names: set[str] = set()


def listen(listener: Callable[[int], None]) -> None:
    """Until someone does, an entry costs no call in Python, which slows recursion greatly."""
    if listener not in _listeners:
        _listeners.append(listener)
    vars(builtins)[_ENTERED] = _entered


def _entered(number: int) -> None:
    reached.add(number)
    for listener in _listeners:
        listener(number)


def is_outermost(frame: FrameType) -> bool:
    """What a function passes to itself is its own affair."""
    caller = frame.f_back
    while caller and caller.f_code is not frame.f_code:
        caller = caller.f_back
    return caller is None


def install() -> None:
    """Serve probed code to whoever imports those files, by any name, past any bytecode."""
    vars(builtins).update({_REACHED: reached.add, _ENTERED: reached.add, _OPERAND: operands.note})
    vars(builtins).update({_SURVEYING: operands.surveying, _AIMING: operands.aiming})
    loader: Any = importlib.machinery.SourceFileLoader
    get_code = loader.get_code

    def hooked(self: Any, name: str) -> Any:
        file = os.path.basename(self.path) in _file_names and os.path.realpath(self.path)
        return _probed(self.path, by_file[file]) if file in by_file else get_code(self, name)

    loader.get_code = hooked


def set_up(setup: Setup, *_: Any) -> None:
    """It may come again, for as long as nothing of the project is imported."""
    project.setup = setup
    for each in (by_file, touching, _file_names):
        each.clear()
    for number, probe in enumerate(setup.probes):
        file = os.path.realpath(project.in_copy(probe.path))
        if probe.kind == messages.ENTRY or not setup.is_spare:
            by_file.setdefault(file, {})[probe.kind, probe.span] = number
        _file_names.add(os.path.basename(file))
        if probe.touches:
            touching.add(number)


def _probed(file: str, places: dict[tuple[str, Span], int]) -> CodeType:
    with open(file, "rb") as source:
        tree = ast.parse(source.read(), file)
    marked = ast.fix_missing_locations(_Marker(file, places).visit(tree))
    code: CodeType = compile(marked, file, "exec", dont_inherit=True)
    return code


def _call(name: str, at: ast.AST, *arguments: Any) -> ast.expr:
    parts = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), parts, []), at)


def _statement(name: str, at: ast.AST, number: int) -> ast.stmt:
    return ast.copy_location(ast.Expr(_call(name, at, number)), at)


class _Marker(ast.NodeTransformer):
    def __init__(self, file: str, places: dict[tuple[str, Span], int]) -> None:
        self._file, self._places = file, places
        self._lines = {span.line for _, span in places}

    def visit(self, node: Any) -> Any:
        if not isinstance(node, (ast.stmt, ast.expr)):
            return self.generic_visit(node)
        if self._lines.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1)):
            return node
        span = Span.of(node)
        self.generic_visit(node)
        if isinstance(node, ast.stmt):
            return self._marked_statement(node, span)
        return self._marked_expression(node, span)

    def _marked_statement(self, node: Any, span: Span) -> list[ast.stmt]:
        number = self._places.get((messages.ENTRY, span))
        if number is not None:
            first = min(each.lineno for each in (node, *node.decorator_list))
            entries[self._file, first] = number
            probe = project.setup.probes[number]
            hook = _ENTERED if probe.records or probe.assumes else _REACHED
            start = int(ast.get_docstring(node) is not None)
            node.body.insert(start, _statement(hook, next(iter(node.body)), number))
        number = self._places.get((messages.ELSE, span))
        if number is not None:
            node.orelse = [_statement(_REACHED, node, number)]
        number = self._places.get((messages.CAUGHT, span))
        if number is not None:
            noting = [_statement(_REACHED, node, number), ast.Raise(None, None)]
            handler = ast.ExceptHandler(None, None, noting)
            node.body = [ast.copy_location(ast.Try(node.body, [handler], [], []), node)]
        number = self._places.get((messages.STATEMENT, span))
        return [node] if number is None else [_statement(_REACHED, node, number), node]

    def _marked_expression(self, node: Any, span: Span) -> Any:
        number = self._places.get((messages.ENTRY, span))
        if number is not None and isinstance(node, ast.Lambda):
            entries[self._file, node.lineno] = number
            node.body = node.body if project.setup.is_spare else self._after(number, node.body)
        number = self._places.get((messages.COMPARE, span))
        if number is not None and isinstance(node, ast.Compare):
            node = self._noted(number, node)
        number = self._places.pop((messages.EXPRESSION, span), None)
        return node if number is None else self._after(number, node)

    @staticmethod
    def _after(number: int, value: ast.expr) -> ast.expr:
        either = ast.BoolOp(ast.Or(), [_call(_REACHED, value, number), value])
        return ast.copy_location(either, value)

    @staticmethod
    def _noted(number: int, node: ast.Compare) -> ast.expr:
        """Two copies, so that the plain one costs nothing while nobody listens."""
        noted = copy.deepcopy(node)
        noted.left = _call(_OPERAND, node, number, True, noted.left)
        noted.comparators = [_call(_OPERAND, node, number, False, x) for x in noted.comparators]
        switch = _AIMING if project.setup.probes[number].is_aimed else _SURVEYING
        return ast.copy_location(ast.IfExp(ast.Name(switch, ast.Load()), noted, node), node)
