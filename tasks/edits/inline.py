"""Puts a private helper's body in the place of a call, and drops a helper left unused."""

import ast
import re
from collections.abc import Iterator
from functools import partial

import libcst as cst

from coderefine.source import names
from coderefine.source.modules import Modules
from coderefine.source.patch import functions_of
from coderefine.source.surface import is_private
from coderefine.source.target import Target
from tasks.edits import scopes
from tasks.edits.syntax import Edit, Syntax, renamed, statement, value_of, with_value

_UNFIT = (
    *scopes.LAZY,
    *scopes.PAUSES,
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.Import,
    ast.ImportFrom,
)


def edits(function: Target, modules: Modules) -> Iterator[Edit]:
    if not scopes.is_plain(function) or scopes.counts_frames(function.file):
        return
    helpers = {
        x.name: x for x in functions_of(function.file) if is_private(x.name) and not x.classes
    }
    for node in scopes.statements(function):
        call = node.value if isinstance(node, ast.Return | ast.Assign | ast.Expr) else None
        if not isinstance(call, ast.Call) or not (helper := helpers.get(ast.unparse(call.func))):
            continue
        if _is_simple(helper) and _fits(helper, function, node):
            given = _parameters_given(helper.node, call)
            if given is not None:
                yield Edit(node, partial(_made, helper, node, given, modules))


def _is_simple(helper: Target) -> bool:
    node = helper.node
    return (
        isinstance(node, ast.FunctionDef)
        and scopes.is_plain(helper)
        and scopes.binders(helper.file, node.name) == [node]
        and not node.decorator_list
        and node.body[-1] in scopes.statements(helper)
        and node.body[0].lineno > node.lineno
        and bool(names.without_docstring(node.body))
        and not any(scopes.holds(each, *_UNFIT) for each in node.body)
        and not scopes.needs_its_class(node)
    )


def _fits(helper: Target, function: Target, place: ast.stmt) -> bool:
    *_, last = helper.node.body
    returns = [each for each in ast.walk(helper.node) if isinstance(each, ast.Return)]
    is_straight = returns in ([], [last])
    own = scopes.variables(helper.node)
    loops = (
        x for x in ast.walk(function.node) if isinstance(x, ast.For | ast.AsyncFor | ast.While)
    )
    is_repeated = any(each.lineno < place.lineno <= names.last_line(each) for each in loops)
    outer = {helper.name, *names.used(*helper.node.body)} - own
    return (
        helper.name != function.name
        and (is_straight or isinstance(place, ast.Return))
        and not outer & scopes.variables(function.node)
        # Its variables would no longer start unbound on each turn.
        and not (is_repeated and own - scopes.parameters(helper.node))
    )


def _parameters_given(helper: names.Function, call: ast.Call) -> list[str] | None:
    """The parameter of each argument. The others must have constants for their defaults."""
    args = helper.args
    if args.vararg or args.kwarg or args.kwonlyargs or args.posonlyargs:
        return None
    every = [each.arg for each in args.args]
    given = [*every[: len(call.args)], *(each.arg or "**" for each in call.keywords)]
    defaults = zip(reversed(every), reversed(args.defaults), strict=False)
    rest = [x for x, value in defaults if isinstance(value, ast.Constant) and x not in given]
    is_whole = sorted([*given, *rest]) == sorted(every) and len(call.args) <= len(every)
    return given if is_whole and not any(isinstance(x, ast.Starred) for x in call.args) else None


def _made(helper: Target, node: ast.stmt, given: list[str], modules: Modules) -> dict[str, bytes]:
    file, syntax = helper.file, Syntax(helper.file)
    line = syntax.find(node, cst.SimpleStatementLine)
    definition = syntax.find(helper.node, cst.FunctionDef)
    new: dict[str, str] = {}
    for name in sorted(scopes.variables(helper.node)):
        new[name] = scopes.fresh(f"inner_{name}", " ".join([file.text, *new.values()]))
    arguments = cst.ensure_type(value_of(line), cst.Call).args
    values = {name: each.value for name, each in zip(given, arguments, strict=True)}
    for each in definition.params.params:
        if each.default:
            values.setdefault(each.name.value, each.default)
    steps: list[cst.CSTNode] = [_assignment(new[x], value) for x, value in values.items()]
    steps += renamed(definition.body, new).body[names.is_text(helper.node.body[0]) :]
    *_, last = helper.node.body
    result: cst.BaseExpression = cst.Name("None")
    if isinstance(last, ast.Return):
        ending = cst.ensure_type(steps.pop(), cst.SimpleStatementLine)
        result = value_of(ending) if last.value else result
    changes: dict[cst.CSTNode, list[cst.CSTNode]] = {line: [*steps, with_value(line, result)]}
    is_shared = len(list(modules.mentioning([helper.name]))) > 1
    if not is_shared and len(re.findall(rf"(?<!def )\b{helper.name}\b", file.text)) == 1:
        changes[definition] = []
    return {file.path: syntax.replaced(changes)}


def _assignment(name: str, value: cst.BaseExpression) -> cst.SimpleStatementLine:
    """An argument may lean on the call's brackets: it may span lines, or be a bare generator."""
    is_bare = isinstance(value, cst.GeneratorExp) or "\n" in cst.Module([]).code_for_node(value)
    if is_bare and not value.lpar:
        value = value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    return statement(cst.Assign([cst.AssignTarget(cst.Name(name))], value))
