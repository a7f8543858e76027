"""Rewrites a script's statements as steps that can be varied.

Assertions become plain expressions, since the original is the oracle. Each call gets a step and a
variable of its own, so that its result is observed. Each literal becomes a piece of the data.
"""

import ast
import copy
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from coderefine.guest.encoder import Encoder
from coderefine.judge.inputs.calls import LEAVE
from coderefine.source import names
from coderefine.wire.values import Node, Value

MANAGER = "_manager"  # and a number: what a `with` block enters
SEEN = "seen"  # a list of what assertions inside loops and helpers looked at
_COMPARISONS: dict[str, type[ast.cmpop]] = {"assertIn": ast.In, "assertNotIn": ast.In}
_STANDARD = re.compile(r"assert(Not)?(Almost|Count|Dict|List|Tuple|Set|Sequence|MultiLine)?Equals?$"
                       r"|assert(Is|IsNot|IsNone|IsNotNone|True|False|In|NotIn|(Not)?IsInstance)$"
                       r"|assert(Greater|Less)(Equal)?$|assert(Not)?Regex$")  # fmt: skip
_EXPECTING = re.compile(r"\b(raises|warns|deprecated_call|subTest|assert(Raises|Warns|Logs)\w*)$")
_MOCKS_LOG = {
    *(f"{x}_{y}" for x in ("call", "await") for y in ("count", "args", "args_list")),
    *("mock_calls", "method_calls"),
}
_GIVING_UP = re.compile(r"(self|pytest)\.(fail|skip|skipTest|xfail)$")
_NAMING = re.compile(r"\b(patch|object|[gs]etattr|hasattr|delattr|importorskip|import_module)$")
# How a test starts its own server is not varied: without that server, each request would hang.
SERVING = re.compile(r"((HTTP|TCP)Server|\bmake_server)\(|\.serve_forever\b")
_PLUMBING = re.compile(rf"{SERVING.pattern}|'Content-Length'", re.IGNORECASE)
_SQL = re.compile(r"\s*(select|insert|update|delete|create|drop|alter|pragma)\s", re.IGNORECASE)
_MAKERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "range": range, "dict": dict}
_MAX_LITERAL, _MAX_NODES = 2000, 5000
_LARGE, _SMALL = 60, 12  # in a workload, counts above the one become the other


def _name(text: str) -> ast.Name:
    return ast.Name(text, ast.Load())


def _parsed(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def _literal(node: ast.expr) -> Any:
    """Raises ValueError if it is none. None of the project's code runs here."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) in _MAKERS and not node.keywords:
        parts = list(map(_literal, node.args))
        if any(
            type(each) is range and abs(each.stop - each.start) > _MAX_LITERAL for each in parts
        ):
            raise ValueError
        return _MAKERS[ast.unparse(node.func)](*parts)
    return ast.literal_eval(node)


def is_literal(node: ast.expr) -> bool:
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        _literal(node)
        return True
    return False


def _callee(node: ast.AST) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


class Flattener:
    def __init__(self, callees: Collection[str] = (), *, is_workload: bool = False) -> None:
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
        if SEEN in names.bound(*pending):  # the script has one of its own
            for node in (x for each in pending for x in ast.walk(each)):
                if isinstance(node, ast.Name) and node.id == SEEN:
                    node.id = f"own_{SEEN}"
                elif isinstance(node, ast.Nonlocal | ast.Global):
                    node.names = [f"own_{x}" if x == SEEN else x for x in node.names]
        while pending:
            statement = pending.pop(0)
            given = _given_by(statement)
            if given is not None:
                if yields_to and ast.unparse(given) != yields_to:
                    self._simple(ast.Assign([_name(yields_to)], given))
                self.ending[:0] = (ast.unparse(ast.fix_missing_locations(x)) for x in pending)
                return
            pending[:0] = self._opened(statement)

    def _opened(self, statement: ast.stmt) -> list[ast.stmt]:
        """Takes the statement, or returns simpler ones to take in its place."""
        if isinstance(statement, ast.With | ast.AsyncWith):
            return self._without_with(statement)
        if isinstance(statement, ast.Try) and not statement.handlers:
            return [*statement.body, *statement.finalbody]
        if (observed := _observed_by(statement)) is not None:
            return [ast.Assign([_name(self._fresh("value"))], each) for each in observed]
        if isinstance(statement, ast.If) and "__name__ ==" in ast.unparse(statement.test):
            return statement.body
        if hasattr(statement, "body") or isinstance(statement, ast.Match):
            self._compound(statement)
        elif not names.is_text(statement) and not isinstance(statement, ast.Pass):
            self._simple(statement)
        return []

    def _without_with(self, block: ast.With | ast.AsyncWith) -> list[ast.stmt]:
        is_async = isinstance(block, ast.AsyncWith)
        enter = "await {}.__aenter__()" if is_async else "{}.__enter__()"
        leave = "await {}." + LEAVE.replace("exit", "aexit") if is_async else "{}." + LEAVE
        body = block.body
        for item in reversed(block.items):
            if _EXPECTING.search(_callee(item.context_expr)):
                continue
            manager = self._fresh(MANAGER)
            target = ast.unparse(item.optional_vars or _name(self._fresh("value")))
            opening = [ast.Assign([_name(manager)], item.context_expr)]
            opening += _parsed(f"{target} = {enter.format(manager)}")  # type: ignore[arg-type]
            body = [*opening, *body, *_parsed(leave.format(manager))]
        return body

    def _fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _simple(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.AnnAssign) and statement.value:
            statement = ast.Assign([statement.target], statement.value)
        if isinstance(statement, ast.Expr):
            statement = ast.Assign([_name(self._fresh("value"))], statement.value)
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

    def _compound(self, statement: ast.stmt) -> None:
        if isinstance(statement, names.Function):
            self._callbacks.add(statement.name)
        self.emit(_Data(self).visit(_Inner().visit(statement)))

    def need_seen(self, text: str) -> None:
        if f"{SEEN}.append(" in text and f"{SEEN} = []" not in self.steps:
            self.steps.append(f"{SEEN} = []")

    def emit(self, statement: ast.stmt) -> None:
        statement = _Results(self._callees, statement).visit(statement)
        text = ast.unparse(ast.fix_missing_locations(statement))
        self.need_seen(text)
        self.steps.append(text)

    def hoisted(self, call: ast.expr) -> ast.expr:
        name = self._fresh("value")
        self.emit(ast.Assign([_name(name)], call))
        return _name(name)

    def datum(self, value: Any, stem: str = "data") -> ast.expr:
        name = self._fresh(stem)
        self.data[name] = Encoder({}, recipe=True, limit=_MAX_NODES).whole(value)
        return _name(name)


def _given_by(statement: ast.stmt) -> ast.expr | None:
    """The value of a `return` or `yield`."""
    inner = statement.value if isinstance(statement, ast.Expr) else statement
    return (
        (inner.value or ast.Constant(None)) if isinstance(inner, ast.Return | ast.Yield) else None
    )


def _observed_by(statement: ast.stmt) -> list[ast.expr] | None:
    """What an assertion looks at; None if it is no assertion.

    A mock's own log is left out: its calls are compared as they are made, where waivers apply.
    """
    observed = _asserted_by(statement)
    return observed and [x for x in observed if names.attributes(x).isdisjoint(_MOCKS_LOG)]


def _asserted_by(statement: ast.stmt) -> list[ast.expr] | None:
    if isinstance(statement, ast.Assert):
        return _operands(statement.test)
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call):
        return None
    callee = _callee(call)
    _, _, method = callee.rpartition(".")
    if _GIVING_UP.match(callee) or re.match(r"assert_(not_|any_|has_)?(call|await)", method):
        return []
    if _EXPECTING.search(callee) and len(call.args) > 1 + ("Regex" in callee):
        function, *args = call.args[1 + ("Regex" in callee) :]
        return [ast.Call(function, args, call.keywords)]
    if not (callee.startswith("self.") and _STANDARD.match(method)):
        return None
    if len(call.args) > 1 and ("Equal" in method or method in _COMPARISONS):
        left, right, *_ = call.args
        return _operands(ast.Compare(left, [_COMPARISONS.get(method, ast.Eq)()], [right]))
    return [
        each for each in call.args[:2] if not is_literal(each) and not isinstance(each, ast.Name)
    ]


def _operands(test: ast.expr) -> list[ast.expr]:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _operands(test.operand)
    if isinstance(test, ast.BoolOp):
        return [each for value in test.values for each in _operands(value)]
    if not isinstance(test, ast.Compare):
        return [test]
    sides = [each for each in (test.left, *test.comparators) if not is_literal(each)]
    sides = [each for each in sides if not _callee(each).endswith("approx")]
    is_membership = any(isinstance(each, ast.In | ast.NotIn) for each in test.ops)
    # The comparison itself may run the project's code, unless one side is only the expectation.
    return [test] if is_membership or len(sides) > 1 else sides


class _Inner(ast.NodeTransformer):
    """Inside a loop or a helper, what an assertion looks at is kept in SEEN."""

    def __init__(self) -> None:
        self._is_in_function = False

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr):
            return node
        observed = _observed_by(node) if isinstance(node, ast.stmt) else None
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await)
        if observed is None and is_call and not self._is_in_function:
            observed = [node.value]  # type: ignore[attr-defined]
        if observed is not None:
            kept = [
                ast.Expr(ast.Call(ast.Attribute(_name(SEEN), "append"), [x], [])) for x in observed
            ]
            return kept or ast.Pass()
        if isinstance(node, ast.Nonlocal):
            return ast.Global(node.names)
        was, self._is_in_function = (
            self._is_in_function,
            self._is_in_function or isinstance(node, names.Function),
        )
        node = self.generic_visit(node)
        self._is_in_function = was
        return self._without_expectation(node) if isinstance(node, ast.With) else node

    @staticmethod
    def _without_expectation(block: ast.With) -> Any:
        callees = [_callee(each.context_expr) for each in block.items]
        if not all(map(_EXPECTING.search, callees)):
            return block
        if not any("aises" in each for each in callees):
            return block.body
        (attempt,) = _parsed(f"try: pass\nexcept Exception as _error: {SEEN}.append(type(_error))")
        attempt.body = block.body  # type: ignore[attr-defined]
        return attempt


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
                    list(_literal(self._smaller(node.iter))[:_MAX_LITERAL])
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
        value = _literal(self._smaller(node))
        is_container = isinstance(value, list | dict | set)
        is_fixed = value is None or value is ... or type(value) is range
        if is_fixed or (is_container and (self._is_repeated or not value)):
            raise ValueError
        return (
            node if isinstance(value, str) and _SQL.match(value) else self._flattener.datum(value)
        )

    def _call(self, call: ast.Call) -> ast.expr:
        if _PLUMBING.search(ast.unparse(call)):
            return call
        callee = _callee(self._smaller(call))
        fixed = 1 + (callee.endswith(("object", "attr"))) if _NAMING.search(callee) else 0
        if callee.endswith("sleep") and call.args:  # so that some waits can be longer than others
            waits = ast.unparse(self._flattener.datum([], "_waits"))
            self._flattener.data[waits] = Node("list", None, [0.001])
            (wait,) = _parsed(f"{waits}.pop() if {waits} else {ast.unparse(call.args[:1][0])}")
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
        return ast.Call(_name("noted"), [node], []) if is_callback and is_for_project else node


class _Results(ast.NodeTransformer):
    """Keeps in SEEN each result that no variable is left with, such as those within a loop."""

    def __init__(self, callees: Collection[str], step: ast.stmt) -> None:
        self._callees = callees
        self._left: list[ast.AST] = [step.value] if isinstance(step, ast.Assign) else []

    def visit(self, node: ast.AST) -> Any:
        call = node.value if isinstance(node, ast.Await) else node
        *_, name = _callee(call).split(".")
        self._left += getattr(node, "decorator_list", ())
        if isinstance(node, ast.withitem | ast.Expr):
            self._left.append(node.value if isinstance(node, ast.Expr) else node.context_expr)
        elif isinstance(node, ast.Call) and _callee(node) == f"{SEEN}.append":
            self._left += [node, *node.args]
        if not isinstance(node, ast.Lambda):  # a callback's calls are compared where waivers apply
            self.generic_visit(node)
        if node in self._left or "await " * (call is not node) + name not in self._callees:
            return node
        (kept,) = _parsed(f"{SEEN}.append({ast.unparse(node)}) or {SEEN}[-1]")
        return kept.value  # type: ignore[attr-defined]


class _Calls(ast.NodeTransformer):
    """Gives each call that always runs a step of its own."""

    def __init__(self, flattener: Flattener) -> None:
        self._flattener = flattener

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Call | ast.Await) and _callee(node) != "noted":
            return self._flattener.hoisted(self.generic_visit(node))  # type: ignore[arg-type]
        return self.generic_visit(node)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        is_optional = isinstance(node, ast.Lambda | ast.IfExp | ast.BoolOp | ast.JoinedStr)
        for loop in getattr(node, "generators", ())[:1]:  # what it goes through is always made
            loop.iter = loop.iter if loop.is_async else self.visit(loop.iter)
        if is_optional or hasattr(node, "generators"):
            return node
        is_run = isinstance(node, ast.Await) or _callee(node).endswith(("asyncio.run", "gather"))
        for inner in [x for x in ast.iter_child_nodes(node) if isinstance(x, ast.Call)] * is_run:
            self.generic_visit(inner)  # a coroutine stays with what runs it
        return node if is_run else super().generic_visit(node)
