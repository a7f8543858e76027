"""Writes values, and whole inputs, as Python."""

import ast
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from coderefine.guest.values import kind_for
from coderefine.guest.values.kind import Unbuildable, short
from coderefine.judge.inputs.trials import Trial
from coderefine.wire.values import REF, Node, Value

_LONG_TEXT, _BRIEF_ITEMS, _BRIEF_DEPTH = 40, 60, 8
_MAX_IN_PLACE = 3  # mentions of a scalar; with more, it gets a name
_EXPRESSIONS = {"__getitem__": "{0}[{1}]", "__contains__": "{1} in {0}", "__len__": "len({0})"}
_STATEMENTS = {"__setitem__": "{0}[{1}] = {2}", "__delitem__": "del {0}[{1}]"}


class Speller:
    """Statements that an expression needs gather in `lines`, and imports in `imports`."""

    def __init__(
        self, home: str = "", *, is_brief: bool = False, shared: Mapping[int, Node] | None = None
    ) -> None:
        """Names of the module `home` need no import. A brief text is only to be read."""
        self.lines: list[str] = []
        self.imports: dict[str, None] = {}
        self.is_exact = True  # whether running the text makes the same objects
        self.is_brief, self._home, self._shared = is_brief, home, shared or {}
        self._variables: dict[int, str] = {}
        self._count = self._depth = 0

    def name(self, name: str) -> str:
        home, _, path = name.partition(":")
        if path and (self.is_brief or home in (self._home, "builtins")):
            return path
        self.imports[f"import {home}"] = None
        return ".".join(filter(None, [home, path]))

    def variable(self, stem: str, expression: str, label: int = 0) -> str:
        self._count += 1
        self.lines.append(f"{stem}{self._count} = {expression}")
        self._variables[label] = f"{stem}{self._count}"
        return self._variables[label]

    def statement(self, text: str) -> None:
        self.lines.append(text)

    def items(self, values: Sequence[Value]) -> str:
        return ", ".join(map(self.spell, values[:_BRIEF_ITEMS] if self.is_brief else values))

    def spell(self, value: Value) -> str:
        if type(value) is not Node:
            return _scalar(value)
        if self.is_brief:
            return self._briefly(
                self._shared.get(value.detail, value) if value.tag == REF else value
            )
        if value.tag == REF:
            self.is_exact = self.is_exact and value.detail in self._variables
            return self._variables.get(value.detail, "...")
        try:
            text = kind_for(value).spell(value, self)
        except Unbuildable:
            self.is_exact = False
            return f"<{short(value.detail or value.tag)}>"
        is_named = value.label and self._variables.get(value.label) != text
        return self.variable("shared", text, value.label) if is_named else text

    def _briefly(self, node: Node) -> str:
        if node.tag == REF or self._depth > _BRIEF_DEPTH:
            return "…"
        self._depth += 1 + 2 * bool(node.label)
        try:
            return kind_for(node).spell(node, self)
        finally:
            self._depth -= 1 + 2 * bool(node.label)


def _scalar(value: Value) -> str:
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    if type(value) is str and len(value) > _LONG_TEXT and len(set(value)) == 1:
        return f"({value[:1]!r} * {len(value)})"
    return repr(value)


class _Substitute(ast.NodeTransformer):
    def __init__(self, data: Mapping[str, str], *, keeps_noted: bool) -> None:
        self._data, self._keeps_noted = data, keeps_noted

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in self._data:
            return node
        value = ast.parse(self._data[node.id], mode="eval").body
        found: ast.AST = _Substitute({}, keeps_noted=self._keeps_noted).visit(value)
        return found

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_dropped = ast.unparse(node.func) == "noted" and not self._keeps_noted
        return next(iter(node.args)) if is_dropped else _as_operator(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self.generic_visit(node)
        return _as_operator(node.value, _STATEMENTS) if isinstance(node.value, ast.Call) else node


def _as_operator(call: ast.Call, forms: Mapping[str, str] = _EXPRESSIONS) -> ast.AST:
    """A special method's call, as a person would write it."""
    given = [*call.args, *(each.value for each in call.keywords)]
    form = forms.get(call.func.attr, "") if isinstance(call.func, ast.Attribute) else ""
    is_plain = all(x.arg for x in call.keywords) and ast.Starred not in map(type, given)
    if not (is_plain and form.count("{") == 1 + len(given)):
        return ast.Expr(call) if forms is _STATEMENTS else call
    parts = (f"({ast.unparse(each)})" for each in (getattr(call.func, "value", call), *given))
    (statement,) = ast.parse(form.format(*parts)).body
    return statement.value if isinstance(statement, ast.Expr) else statement


def statements_of(
    trial: Trial,
    speller: Speller,
    *,
    steps: int,
    keep: Collection[str] = (),
    keeps_noted: bool = False,
) -> tuple[list[str], list[str]]:
    """Those that make its data, and one for each step. Data that is used once is written in place,
    unless it is named in `keep`."""
    trees = [ast.parse(step.text) for step in trial.steps[:steps]]
    inlined = _spell_data(trial, trees, speller, keep)
    data = [
        _rewritten(ast.parse(x), {}, keeps_noted) if speller.is_exact else x for x in speller.lines
    ]
    return data, [_rewritten(tree, inlined, keeps_noted) for tree in trees]


def _spell_data(
    trial: Trial, trees: Sequence[ast.Module], speller: Speller, keep: Collection[str]
) -> dict[str, str]:
    """Returns what is to be written in place, by name. The speller gets statements for the rest."""
    mentions = _mentions(*trees)
    assigned = [each.id for each in mentions if not isinstance(each.ctx, ast.Load)]
    counts = Counter([*(each.id for each in mentions), *assigned])
    blocks = (x for tree in trees for x in tree.body if hasattr(x, "body"))
    nested = {each.id for each in _mentions(*blocks)}
    inlined: dict[str, str] = {}
    for name, value in trial.data.fields.items():
        is_scalar = type(value) is not Node
        if counts[name] or name in keep or (not is_scalar and value.label):
            text = speller.spell(value)
            is_constant = is_scalar and counts[name] <= _MAX_IN_PLACE and name not in assigned
            is_once = counts[name] == 1 and (is_scalar or name not in nested)
            if speller.is_exact and name not in keep and (is_once or is_constant):
                inlined[name] = text
            else:
                speller.statement(f"{name} = {text}")
    return inlined


def _mentions(*nodes: ast.AST) -> list[ast.Name]:
    return [x for node in nodes for x in ast.walk(node) if isinstance(x, ast.Name)]


def _rewritten(tree: ast.AST, data: Mapping[str, str], keeps_noted: bool) -> str:
    return ast.unparse(
        ast.fix_missing_locations(_Substitute(data, keeps_noted=keeps_noted).visit(tree))
    )
