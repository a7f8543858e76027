"""Rewrites a script so that what it asserts on, and what changed code returns, can be seen."""

import ast
import re
from collections.abc import Set
from typing import Any

from coderefine.judge.inputs.syntax import (
    callee_of,
    is_literal,
    name_node,
    parsed,
)
from coderefine.source import names

MANAGER = "_manager"  # and a number: what a `with` block enters
SEEN = "seen_in_test"  # a list of what assertions inside loops and helpers looked at
_COMPARISONS: dict[str, type[ast.cmpop]] = {"assertIn": ast.In, "assertNotIn": ast.In}
_STANDARD = re.compile(r"assert(Not)?(Almost|Count|Dict|List|Tuple|Set|Sequence|MultiLine)?Equals?$"
                       r"|assert(Is|IsNot|IsNone|IsNotNone|True|False|In|NotIn|(Not)?IsInstance)$"
                       r"|assert(Greater|Less)(Equal)?$|assert(Not)?Regex$")  # fmt: skip
EXPECTING = re.compile(r"\b(raises|warns|deprecated_call|subTest|assert(Raises|Warns|Logs)\w*)$")
_MOCKS_LOG = {
    *(f"{x}_{y}" for x in ("call", "await") for y in ("count", "args", "args_list")),
    *("mock_calls", "method_calls"),
}
_GIVING_UP = re.compile(r"(self|pytest)\.(fail|skip|skipTest|xfail)$")


def calls_any(callees: Set[str], *nodes: ast.AST) -> bool:
    named = names.used(*nodes) | names.attributes(*nodes)
    return any(each.removeprefix("await ") in named for each in callees)


def observed_by(statement: ast.stmt) -> list[ast.expr] | None:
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
    callee = callee_of(call)
    _, _, method = callee.rpartition(".")
    if _GIVING_UP.match(callee) or re.match(r"assert_(not_|any_|has_)?(call|await)", method):
        return []
    if EXPECTING.search(callee) and len(call.args) > 1 + ("Regex" in callee):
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
    sides = [each for each in sides if not callee_of(each).endswith("approx")]
    is_membership = any(isinstance(each, ast.In | ast.NotIn) for each in test.ops)
    # The comparison itself may run the project's code, unless one side is only the expectation.
    return [test] if is_membership or len(sides) > 1 else sides


class Inner(ast.NodeTransformer):
    """Inside a loop or a helper, what an assertion looks at is kept in SEEN."""

    def __init__(self, step: ast.stmt) -> None:
        self._is_in_function = False
        loops = [x for x in ast.walk(step) if isinstance(x, ast.For | ast.While | ast.AsyncFor)]
        self._may_break = loops == [step] and not any(each.orelse for each in loops)

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr):
            return node
        observed = observed_by(node) if isinstance(node, ast.stmt) else None
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Await)
        if observed is None and is_call and not self._is_in_function:
            observed = [node.value]  # type: ignore[attr-defined]
        if observed is not None:
            kept = [
                ast.Expr(ast.Call(ast.Attribute(name_node(SEEN), "append"), [x], []))
                for x in observed
            ]
            return kept or ast.Pass()
        if isinstance(node, ast.Return) and self._may_break and not self._is_in_function:
            return ast.Break()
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
        callees = [callee_of(each.context_expr) for each in block.items]
        if not all(map(EXPECTING.search, callees)):
            return block
        if not any("aises" in each for each in callees):
            return block.body
        (attempt,) = parsed(f"try: pass\nexcept Exception as _error: {SEEN}.append(type(_error))")
        attempt.body = block.body  # type: ignore[attr-defined]
        return attempt


class Results(ast.NodeTransformer):
    """Keeps in SEEN each result that no variable is left with, such as those within a loop."""

    def __init__(self, callees: Set[str], step: ast.stmt) -> None:
        self._callees = callees
        self._left: list[ast.AST] = []
        match step:
            case ast.Assign([ast.Name(name)], value) if name.startswith(MANAGER) or name[:1] != "_":
                self._left.append(value)

    def visit(self, node: ast.AST) -> Any:
        call = node.value if isinstance(node, ast.Await) else node
        *_, name = callee_of(call).split(".")
        self._left += getattr(node, "decorator_list", ())
        if isinstance(node, ast.withitem | ast.Expr):
            self._left.append(node.value if isinstance(node, ast.Expr) else node.context_expr)
        elif isinstance(node, ast.Call) and callee_of(node) == f"{SEEN}.append":
            self._left += [node, *node.args]
        elif isinstance(node, names.Function) and calls_any(self._callees, *node.body):
            calls = (x for x in ast.walk(node) if isinstance(x, ast.Call))
            given = names.used(*(x for x in calls if calls_any(self._callees, x.func)))
            node.body = [x for each in node.body for x in (each, *_keeping_collector(each, given))]
        self.generic_visit(node)
        if node in self._left or "await " * (call is not node) + name not in self._callees:
            return node
        (kept,) = parsed(f"{SEEN}.append({ast.unparse(node)}) or {SEEN}[-1]")
        return kept.value  # type: ignore[attr-defined]


def _keeping_collector(statement: ast.stmt, given: Set[str]) -> list[ast.stmt]:
    """A helper may gather output in a local, or have changed code fill one that it is `given`,
    and return only part of it."""
    match statement:
        case ast.Assign([ast.Name(name)], value):
            text = ast.unparse(value)
            if text.endswith("StringIO()") or (text in ("[]", "{}") and name in given):
                return parsed(f"{SEEN}.append({name})")
    return []
