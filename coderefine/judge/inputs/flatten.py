"""Rewrites a script's statements as steps that can be varied.

Assertions become plain expressions, since the original is the oracle. Each call gets a step and a
variable of its own, so that its result is observed. Each literal becomes a piece of the data.
"""

import ast
import copy
import re
from collections.abc import Iterable, Set
from contextlib import suppress
from typing import Any

from coderefine.guest.encoder import Encoder
from coderefine.judge.inputs.calls import LEAVE
from coderefine.judge.inputs.observed import (
    EXPECTING,
    MANAGER,
    SEEN,
    Inner,
    Results,
    calls_any,
    observed_by,
)
from coderefine.judge.inputs.syntax import (
    MAX_LITERAL,
    callee_of,
    literal,
    name_node,
    parsed,
)
from coderefine.source import names
from coderefine.wire.values import Node, Value

_NAMING = re.compile(r"\b(patch|object|[gs]etattr|hasattr|delattr|importorskip|import_module)$")
# How a test starts its own server is not varied: without that server, each request would hang.
SERVING = re.compile(r"((HTTP|TCP)Server|\bmake_server)\(|\.serve_forever\b")
_PLUMBING = re.compile(rf"{SERVING.pattern}|'Content-Length'", re.IGNORECASE)
_SQL = re.compile(
    r"(?s)\s*((SELECT|INSERT|UPDATE|DELETE|CREATE|DROP|ALTER|select|insert|update|alter|pragma)\s"
    r"|(?i:select\s.*\bfrom\b|(insert\s+into|delete\s+from|pragma)\s|update\s.*\bset\b"
    r"|(create|drop|alter)\s+(\w+\s+){0,2}(table|index|view|trigger|schema|type|function)\b))"
)
_MAX_NODES, _MAX_TURNS = 5000, 8
_LARGE, _SMALL = 60, 12  # in a workload, counts above the one become the other


class Flattener:
    def __init__(self, callees: Set[str] = frozenset(), *, is_workload: bool = False) -> None:
        """What `callees` return is observed wherever they are called. A coroutine function's
        name has `await ` before it."""
        self._callees = callees
        self.steps: list[str] = []
        self.data: dict[str, Value] = {}
        self.ending: list[str] = []  # what the script does to clean up, last first
        self._is_workload, self._count = is_workload, 0
        self._callbacks: set[str] = set()  # functions that the script defines

    def add(self, statements: Iterable[ast.stmt], yields_to: str | None = None) -> None:
        """With `yields_to`, these are a fixture's, and end where it gives its value."""
        pending = list(copy.deepcopy(list(statements)))
        while pending:
            statement = pending.pop(0)
            given = _given_by(statement)
            if given is not None:
                if yields_to and ast.unparse(given) != yields_to:
                    self._simple(ast.Assign([name_node(yields_to)], given))
                self.ending[:0] = (ast.unparse(ast.fix_missing_locations(x)) for x in pending)
                return
            pending[:0] = self._opened(statement)

    def _opened(self, statement: ast.stmt) -> list[ast.stmt]:
        """Takes the statement, or returns simpler ones to take in its place."""
        if isinstance(statement, ast.With | ast.AsyncWith):
            return self._without_with(statement)
        if isinstance(statement, ast.Try) and self._needs_no_handler(statement):
            return [*statement.body, *statement.orelse, *statement.finalbody]
        if isinstance(statement, ast.For) and calls_any(self._callees, *statement.body):
            return _unrolled(statement) or self._compound(statement)
        if (observed := observed_by(statement)) is not None:
            return [ast.Assign([name_node(self._fresh("value"))], each) for each in observed]
        if isinstance(statement, ast.If) and "__name__ ==" in ast.unparse(statement.test):
            return statement.body
        if hasattr(statement, "body") or isinstance(statement, ast.Match):
            return self._compound(statement)
        if not names.is_text(statement) and not isinstance(statement, ast.Pass):
            self._simple(statement)
        return []

    def _needs_no_handler(self, attempt: ast.Try) -> bool:
        """One that only takes note of an error would hide it, and no error stops a step."""
        handling = [x for each in attempt.handlers for x in each.body if observed_by(x) is None]
        acts = any(isinstance(x, ast.Call) for each in handling for x in ast.walk(each))
        return not attempt.handlers or (not acts and calls_any(self._callees, *attempt.body))

    def _without_with(self, block: ast.With | ast.AsyncWith) -> list[ast.stmt]:
        is_async = isinstance(block, ast.AsyncWith)
        enter = "await {}.__aenter__()" if is_async else "{}.__enter__()"
        leave = "await {}." + LEAVE.replace("exit", "aexit") if is_async else "{}." + LEAVE
        body = block.body
        for item in reversed(block.items):
            if EXPECTING.search(callee_of(item.context_expr)):
                continue
            manager = self._fresh(MANAGER)
            target = ast.unparse(item.optional_vars or name_node(self._fresh("value")))
            opening = [ast.Assign([name_node(manager)], item.context_expr)]
            opening += parsed(f"{target} = {enter.format(manager)}")  # type: ignore[arg-type]
            body = [*opening, *body, *parsed(leave.format(manager))]
        return body

    def _fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _simple(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.AnnAssign) and statement.value:
            statement = ast.Assign([statement.target], statement.value)
        if isinstance(statement, ast.Expr):
            statement = ast.Assign([name_node(self._fresh("value"))], statement.value)
        statement = _Data(self).visit(statement)
        if isinstance(statement, ast.Assign) and not self._names_data(statement):
            statement.value = _Calls(self).generic_visit(statement.value)  # type: ignore[assignment]
            self.emit(statement)
        elif not isinstance(statement, ast.Assign):
            self.emit(statement)

    def _names_data(self, statement: ast.Assign) -> bool:
        """`rows = [...]` needs no step, if the data can simply have that name."""
        target, source = " ".join(map(ast.unparse, statement.targets)), ast.unparse(statement.value)
        is_new = target not in self.data and not any(
            re.search(rf"\b{re.escape(target)}\b", x) for x in self.steps
        )
        if target.isidentifier() and is_new and source == f"data{self._count}":
            self.data[target] = self.data.pop(source)
            return True
        return False

    def _compound(self, statement: ast.stmt) -> list[ast.stmt]:
        if isinstance(statement, names.Function):
            self._callbacks.add(statement.name)
        self.emit(_Data(self).visit(Inner(statement).visit(statement)))
        return []

    def need_seen(self, text: str) -> None:
        if f"{SEEN}.append(" in text and f"{SEEN} = []" not in self.steps:
            self.steps.append(f"{SEEN} = []")

    def emit(self, statement: ast.stmt) -> None:
        statement = Results(self._callees, statement).visit(statement)
        text = ast.unparse(ast.fix_missing_locations(statement))
        self.need_seen(text)
        self.steps.append(text)

    def hoisted(self, call: ast.expr) -> ast.expr:
        name = self._fresh("value")
        self.emit(ast.Assign([name_node(name)], call))
        return name_node(name)

    def datum(self, value: Any, stem: str = "data") -> ast.expr:
        name = self._fresh(stem)
        self.data[name] = Encoder({}, recipe=True, limit=_MAX_NODES).whole(value)
        return name_node(name)


def _unrolled(loop: ast.For) -> list[ast.stmt]:
    """A short one in which a block would catch an error, or clean up, before it could be seen."""
    kinds = {type(each) for each in ast.walk(loop)}
    items = getattr(loop.iter, "elts", ())
    is_plain = len(items) <= _MAX_TURNS and not kinds & {ast.Break, ast.Continue, ast.Starred}
    if not is_plain or not kinds & {ast.With, ast.Try}:
        return []
    turns = ([ast.Assign([loop.target], each), *loop.body] for each in items)
    return [copy.deepcopy(x) for each in turns for x in each]


def _given_by(statement: ast.stmt) -> ast.expr | None:
    """The value of a `return` or `yield`."""
    inner = statement.value if isinstance(statement, ast.Expr) else statement
    return (
        (inner.value or ast.Constant(None)) if isinstance(inner, ast.Return | ast.Yield) else None
    )


class _Data(ast.NodeTransformer):
    def __init__(self, flattener: Flattener) -> None:
        self._flattener, self._is_repeated = flattener, False

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.JoinedStr | ast.pattern | ast.arg) or names.is_text(node):
            return node
        if isinstance(node, ast.expr) and type(getattr(node, "ctx", ast.Load())) is ast.Load:
            with suppress(Exception):  # no literal, or not one that has a recipe
                return self._lifted(node)
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.Dict):  # its keys are its shape
            node.values = list(map(self.visit, node.values))
            return node
        was = self._is_repeated
        self._is_repeated |= isinstance(node, names.Function | ast.Lambda | ast.While | ast.For)
        if isinstance(node, ast.For) and not was:
            with suppress(Exception):
                node.iter = self._flattener.datum(
                    list(literal(self._smaller(node.iter))[:MAX_LITERAL])
                )
        node = self.generic_visit(self._smaller(node))
        self._is_repeated = was
        return node

    def _smaller(self, node: Any) -> Any:
        """A workload is varied at a small size."""
        is_count = isinstance(node, ast.Call) or isinstance(getattr(node, "op", None), ast.Mult)
        for inner in (
            ast.iter_child_nodes(node) if self._flattener._is_workload and is_count else ()
        ):
            each = inner.value if isinstance(inner, ast.keyword) else self._smaller(inner)
            if isinstance(each, ast.Constant) and type(each.value) is int and each.value > _LARGE:
                each.value = _SMALL + each.value % 7
        return node

    def _lifted(self, node: ast.expr) -> ast.expr:
        value = literal(self._smaller(node))
        is_container = isinstance(value, list | dict | set)
        is_fixed = value is None or value is ... or type(value) is range
        if is_fixed or (is_container and not value):
            raise ValueError
        if is_container and self._is_repeated:  # each turn makes one of its own
            copying = ast.parse("__import__('copy').deepcopy", mode="eval").body
            return ast.Call(copying, [self._flattener.datum(value)], [])
        return (
            node if isinstance(value, str) and _SQL.match(value) else self._flattener.datum(value)
        )

    def _call(self, call: ast.Call) -> ast.expr:
        if _PLUMBING.search(ast.unparse(call)):
            return call
        callee = callee_of(self._smaller(call))
        fixed = 1 + (callee.endswith(("object", "attr"))) if _NAMING.search(callee) else 0
        if callee.endswith("sleep") and call.args:  # so that some waits can be longer than others
            waits = ast.unparse(self._flattener.datum([], "_waits"))
            self._flattener.data[waits] = Node("list", None, [0.001])
            (wait,) = parsed(f"{waits}.pop() if {waits} else {ast.unparse(call.args[0])}")
            call.args[:1], fixed = [wait.value], 1  # type: ignore[attr-defined]
        call.func = self.visit(call.func)
        call.args[fixed:] = [self._argument(each, callee) for each in call.args[fixed:]]
        for each in call.keywords:
            each.value = self._argument(each.value, callee)
        return call

    def _argument(self, node: ast.expr, callee: str) -> ast.expr:
        is_callback = (
            isinstance(node, ast.Lambda) or ast.unparse(node) in self._flattener._callbacks
        )
        is_for_project = not re.search(
            r"Mock$|\b(sorted|map|filter|min|max|Thread|\w*attr)$", callee
        )
        node = self.visit(node)
        return ast.Call(name_node("noted"), [node], []) if is_callback and is_for_project else node


class _Calls(ast.NodeTransformer):
    """Gives each call that always runs a step of its own."""

    def __init__(self, flattener: Flattener) -> None:
        self._flattener = flattener

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Call | ast.Await) and callee_of(node) != "noted":
            return self._flattener.hoisted(self.generic_visit(node))  # type: ignore[arg-type]
        return self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        is_optional = isinstance(node, ast.Lambda | ast.IfExp | ast.BoolOp | ast.JoinedStr)
        for loop in getattr(node, "generators", ())[:1]:  # what it goes through is always made
            loop.iter = loop.iter if loop.is_async else self.visit(loop.iter)
        if is_optional or hasattr(node, "generators"):
            return node
        is_run = isinstance(node, ast.Await) or callee_of(node).endswith(("asyncio.run", "gather"))
        for inner in [x for x in ast.iter_child_nodes(node) if isinstance(x, ast.Call)] * is_run:
            self.generic_visit(inner)  # a coroutine stays with what runs it
        return node if is_run else super().generic_visit(node)
