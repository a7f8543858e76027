"""Recursion that solves the same smaller problem many times."""

from collections.abc import Iterator
from itertools import combinations

import libcst as cst

from coderefine.rules.function import Function
from coderefine.rules.nodes import code, path, subscript
from coderefine.rules.surroundings import only_reads
from coderefine.rules.waste import Replacements, Rewrite, Rule, Waste


def overlapping_recursion(function: Function) -> Iterator[Waste]:
    node = function.node
    name = node.name.value
    if not (calls := _cacheable_calls(function)):
        return
    parameters = [p.name.value for p in (*node.params.posonly_params, *node.params.params)]
    if path(calls[0].func) != name:
        parameters = parameters[1:]
    passed = {call: _arguments(call, parameters) for call in calls}
    varying = [p for p in parameters if any(code(a[p]) != p for a in passed.values() if p in a)]
    stepping = [c for c in calls if any(_steps(function, v, p) for p, v in passed[c].items())]
    if not _branches(function, stepping):
        return
    solve, names = function.fresh("solve"), ", ".join(varying)
    complete = all(
        passed[x].keys() == set(parameters) and len(x.args) == len(parameters) for x in calls
    )
    hashable = all(function.surroundings.kinds.get(p) not in ("list", "dict") for p in varying)
    rewrite = None
    if complete and hashable and isinstance(node.body, cst.IndentedBlock):
        inner_calls: Replacements = {
            call: f"{solve}({', '.join(code(passed[call][p]) for p in varying)})" for call in calls
        }
        rewrite = _memoised(function, Rewrite(inner_calls), solve, names)
    yield Waste(
        stepping[0],
        f"`{name}` calls itself again and again with the same `{names}`, which takes exponential "
        f"time. Add `from functools import cache`, move the body into an inner function "
        f"`{solve}({names})` decorated with `@cache` that calls `{solve}` instead of `{name}`, "
        f"and return `{solve}({names})`."
        + ("" if hashable else " Pass it positions instead of lists, which cannot be cached."),
        rewrite,
    )


def _cacheable_calls(function: Function) -> list[cst.Call]:
    """Its calls of itself; none if it has effects, or is cached already."""
    node = function.node
    name = node.name.value
    calls = [c for c in function.all(cst.Call) if path(c.func) in (name, f"self.{name}")]
    cached = any("cache" in code(decorator) for decorator in node.decorators)
    if not calls or cached or node.asynchronous or not only_reads(function.tree):
        return []
    return calls


def _arguments(call: cst.Call, parameters: list[str]) -> dict[str, cst.BaseExpression]:
    plain = [a.value for a in call.args if not a.keyword and not a.star]
    named = {a.keyword.value: a.value for a in call.args if a.keyword}
    return dict(zip(parameters, plain, strict=False)) | named


def _steps(function: Function, value: cst.BaseExpression, parameter: str) -> bool:
    """Whether the value is the parameter moved by a step. Halves and children never overlap."""
    if isinstance(value, cst.BinaryOperation):
        return isinstance(value.operator, cst.Add | cst.Subtract) and code(value.left) == parameter
    window = subscript(value)
    if isinstance(value, cst.Subscript) and isinstance(window, cst.Slice):
        ends = [code(end) for end in (window.lower, window.upper) if end]
        small = all(end.lstrip("-").isdigit() for end in ends) or bool(function.loops(value))
        return code(value.value) == parameter and small
    return False


def _branches(function: Function, calls: list[cst.Call]) -> bool:
    """Whether one call of the function can make several of these, rather than one of them."""

    def descends(call: cst.Call) -> bool:
        # `walk(child, depth + 1)` steps a counter, but each child is another problem.
        turns = (s for s in function.ancestry(call) if isinstance(s, cst.For | cst.BaseSimpleComp))
        targets = {code(s.target if isinstance(s, cst.For) else s.for_in.target) for s in turns}
        return any(
            code(a.value) in targets or isinstance(a.value, cst.Attribute) for a in call.args
        )

    def together(one: cst.Call, other: cst.Call) -> bool:
        common = next(step for step in function.ancestry(one) if function.inside(other, step))
        if isinstance(common, cst.If | cst.IfExp):
            return function.inside(one, common.test)
        returned = (s for s in function.ancestry(one) if isinstance(s, cst.Return))
        return all(function.inside(other, statement) for statement in returned)

    def repeated(call: cst.Call) -> bool:
        steps = list(function.ancestry(call))
        in_loop = any(isinstance(step, cst.For | cst.While) for step in steps)
        returned = any(isinstance(step, cst.Return) for step in steps)
        return any(isinstance(s, cst.BaseSimpleComp) for s in steps) or (in_loop and not returned)

    calls = [call for call in calls if not descends(call)]
    return any(map(repeated, calls)) or any(together(*pair) for pair in combinations(calls, 2))


def _memoised(function: Function, renamed: Rewrite, solve: str, names: str) -> Rewrite:
    """The cache lives for one outer call, so it holds no memory and cannot go stale."""
    changed = cst.ensure_type(cst.parse_statement(renamed.applied_to(function)), cst.FunctionDef)
    block = cst.ensure_type(changed.body, cst.IndentedBlock)
    documented = int(changed.get_docstring() is not None)
    inner = cst.parse_statement(f"@cache\ndef {solve}({names}):\n    pass\n").with_changes(
        body=block.with_changes(body=block.body[documented:], header=cst.TrailingWhitespace()),
        leading_lines=[cst.EmptyLine(indent=False)] * documented,
    )
    result = cst.parse_statement(f"return {solve}({names})").with_changes(
        leading_lines=[cst.EmptyLine(indent=False)]
    )
    body = block.with_changes(body=[*block.body[:documented], inner, result], footer=[])
    return Rewrite({function.node.body: body}, imports=("from functools import cache",))


RULES = (Rule("overlapping-recursion", overlapping_recursion, ("<recursion>",)),)
