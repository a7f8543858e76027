"""An inner loop that passes over everything to find the items with one key."""

from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from coderefine.rules.function import Function
from coderefine.rules.nodes import (
    assigned,
    code,
    comparison,
    conjuncts,
    operand,
    statements,
    stem,
)
from coderefine.rules.waste import Replacements, Rewrite, Rule, Waste


@dataclass(frozen=True)
class _Match:
    """A loop's filter `key == wanted`, where only `key` depends on the loop's variable."""

    holder: cst.If | cst.CompIf | cst.GeneratorExp
    key: cst.BaseExpression
    wanted: cst.BaseExpression
    rest: tuple[cst.BaseExpression, ...]  # the filter's other conditions


def _filter(
    function: Function, loop: cst.For | cst.CompFor
) -> tuple[cst.If | cst.CompIf | cst.GeneratorExp, list[cst.BaseExpression], type] | None:
    """The node that keeps unwanted items out of the loop, its conditions, and their operator."""
    if isinstance(loop, cst.CompFor):
        whole = function.parent[loop]
        if loop.ifs:
            return loop.ifs[0], conjuncts(loop.ifs[0].test), cst.Equal
        user = function.parent.get(function.parent[whole])
        if isinstance(whole, cst.GeneratorExp) and function.builtin(user) == "any":
            return None if loop.inner_for_in else (whole, conjuncts(whole.elt), cst.Equal)
        return None
    match statements(loop.body):
        case [cst.If(orelse=None) as check]:
            return check, conjuncts(check.test), cst.Equal
        case [cst.If(orelse=None) as check, *_]:
            if [code(statement) for statement in statements(check.body)] == ["continue"]:
                return check, [check.test], cst.NotEqual
    return None


def _match(function: Function, loop: cst.For | cst.CompFor) -> _Match | None:
    if loop.asynchronous or not (found := _filter(function, loop)):
        return None
    holder, conditions, operator = found
    own = {code(name) for name in assigned(loop.target)}

    def depends(node: cst.CSTNode) -> bool:
        return any(name.partition(".")[0] in own for name in function.reads(node))

    for condition in conditions:
        sides = comparison(condition, operator)
        for key, wanted in (sides, sides[::-1]) if sides else ():
            if depends(key) and not depends(wanted) and function.pure(condition):
                rest = tuple(other for other in conditions if other is not condition)
                return _Match(holder, key, wanted, rest)
    return None


def nested_loop_join(function: Function) -> Iterator[Waste]:
    loops: list[cst.For | cst.CompFor] = [*function.all(cst.For), *function.all(cst.CompFor)]
    for loop in loops:
        around = function.loops(loop)
        if not around or isinstance(loop.iter, cst.Tuple | cst.List):
            continue
        match = _match(function, loop)
        if not match or function.steady(match.wanted, around[-1]):
            continue
        if isinstance(loop, cst.For) and not function.steady(match.wanted, loop):
            continue
        own = {code(name) for name in assigned(loop.target)}
        shared = {n for n in function.reads(match.key) if n.partition(".")[0] not in own}
        outer = function.steady_loop(loop, loop.iter)
        if outer and function.unchanged(shared, outer, aside=match.key):
            yield _join(function, loop, match, function.before(outer))
        elif function.builtin(loop.iter) == "range" and not outer and _same_shape(match):
            yield Waste(
                loop.iter,
                f"The two loops compare every pair to find `{code(match.key)} == "
                f"{code(match.wanted)}`. Use one loop, with a dict from each value of "
                f"`{code(match.wanted)}` to the positions where it was seen, and look matches up.",
            )


def _same_shape(match: _Match) -> bool:
    one, other = (code(side).partition("[") for side in (match.key, match.wanted))
    return bool(one[1]) and one[0] == other[0]


def _join(
    function: Function, loop: cst.For | cst.CompFor, match: _Match, place: cst.CSTNode | None
) -> Waste:
    item, items, key = code(loop.target), code(loop.iter), code(match.key)
    word = stem(match.key)
    index = function.fresh(f"{stem(loop.iter)}_by_{'key' if word in item.split() else word}")
    target = item[1:-1] if isinstance(loop.target, cst.Tuple) else item
    fill, step = f"for {target} in {items}:", f"{index}.setdefault({key}, []).append({item})"
    lookup = f"{index}.get({code(match.wanted)}, ())"
    advice = (
        f"The inner loop passes over all of `{items}` to find `{key} == {code(match.wanted)}`. "
        f"Group them once before the outer loop: `{index} = {{}}`, then `{fill} {step}`. Make the "
        f"inner loop `for {target} in {lookup}`, and keep the rest as it is."
    )
    # A comprehension's variable is its own, but that of the new loop would overwrite a namesake.
    extent = function.extent(loop)
    clash = isinstance(loop, cst.CompFor) and any(
        not isinstance(change.node, cst.CompFor)
        for name in assigned(loop.target)
        for change in function.changes(code(name))
        if change.rebinds and not function.inside(change.node, extent)
    )
    if not place or clash:
        return Waste(loop.iter, advice)
    if isinstance(match.holder, cst.GeneratorExp) and not match.rest:
        keys = function.fresh(f"{word}_set")
        call = function.parent[function.parent[match.holder]]
        test = f"{operand(match.wanted)} in {keys}"
        tight = isinstance(function.parent[call], cst.BinaryOperation | cst.Comparison)
        before = {place: f"{keys} = {{{key} for {target} in {items}}}"}
        user = function.parent[call]
        if isinstance(user, cst.UnaryOperation) and isinstance(user.operator, cst.Not):
            call, test = user, f"{operand(match.wanted)} not in {keys}"
        return Waste(loop.iter, advice, Rewrite({call: f"({test})" if tight else test}, before))
    rewrite = Rewrite(
        _narrowed(loop, match, lookup), {place: f"{index} = {{}}\n{fill}\n    {step}"}
    )
    return Waste(loop.iter, advice, rewrite)


def _narrowed(loop: cst.For | cst.CompFor, match: _Match, lookup: str) -> Replacements:
    holder = match.holder
    if match.rest:
        rest = " and ".join(
            operand(part) if isinstance(part, cst.BooleanOperation | cst.IfExp) else code(part)
            for part in match.rest
        )
        test = holder.elt if isinstance(holder, cst.GeneratorExp) else holder.test
        return {loop.iter: lookup, test: rest}
    if isinstance(loop, cst.CompFor):
        return {loop: loop.with_changes(iter=cst.parse_expression(lookup), ifs=loop.ifs[1:])}
    assert isinstance(holder, cst.If)
    body = holder.body
    if comparison(holder.test, cst.NotEqual):
        return {loop.iter: lookup, holder: []}
    if isinstance(body, cst.SimpleStatementSuite):
        return {loop.iter: lookup, holder: [cst.SimpleStatementLine(body.body)]}
    return {loop.iter: lookup, holder: cst.ensure_type(body, cst.IndentedBlock).body}


RULES = (Rule("nested-loop-join", nested_loop_join, ("nested:<equal>",)),)
