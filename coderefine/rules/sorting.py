"""Sorting more than the answer needs."""

from collections.abc import Iterator

import libcst as cst

from coderefine.rules.function import Function
from coderefine.rules.nodes import (
    assignment,
    code,
    method,
    only_argument,
    path,
    squeezed,
    subscript,
    walk,
)
from coderefine.rules.waste import Rewrite, Rule, Waste


def sort_for_extreme(function: Function) -> Iterator[Waste]:
    for call in function.all(cst.Call):
        if function.builtin(call) != "sorted" or not call.args or call.args[0].star:
            continue
        use, line = function.sole_use(call)
        pick = function.parent[use]
        index = subscript(pick)
        options = {a.keyword.value: code(a.value) for a in call.args if a.keyword}
        if not index or options.get("reverse", "True") not in ("True", "False"):
            continue
        descending = options.get("reverse") == "True"
        key = f", key={options['key']}" if "key" in options else ""
        values = call.args[0].value
        if isinstance(index, cst.Slice):
            if index.lower or not index.upper or code(index.upper).startswith("-"):
                continue
            select = "heapq.nlargest" if descending else "heapq.nsmallest"
            new = f"{select}({code(index.upper)}, {code(values)}{key})"
            safe = isinstance(index.upper, cst.Integer)  # a negative count would mean "all but"
        elif squeezed(index) in ("0", "-1"):
            new = _extreme(function, call, key, descending, last=squeezed(index) == "-1")
            safe = True
        else:
            continue
        imports = ("import heapq",) if new.startswith("heapq") else ()
        rewrite = Rewrite({pick: new, **({line: []} if line else {})}, imports=imports)
        yield Waste(
            call,
            f"All of `{code(values)}` is sorted only to take `[{code(index)}]`. Use `{new}` "
            "instead" + (", and add `import heapq`." if imports else "."),
            rewrite if safe else None,
            severity="major" if function.loops(call) else "minor",
            sure=safe,
        )


def _extreme(function: Function, call: cst.Call, key: str, descending: bool, last: bool) -> str:
    values = call.args[0].value
    items = code(values)
    if last and key:
        # The sort is stable, so its last item is the last of those that tie; max takes the first.
        reversible = function.kind(values) in ("list", "tuple", "dict")
        items = f"reversed({items})" if reversible else f"reversed(list({items}))"
    largest = descending != last
    if _checked_for_items(function, call):
        return f"{'max' if largest else 'min'}({items}{key})"
    # Still one pass, and an empty input still raises IndexError, where min raises ValueError.
    return f"heapq.{'nlargest' if largest else 'nsmallest'}(1, {items}{key})[0]"


def _checked_for_items(function: Function, call: cst.Call) -> bool:
    names = function.reads(call.args[0].value)
    roots = {name.removesuffix(".items").removesuffix(".values") for name in names}
    tests = {f for n in roots for f in (n, f"not{n}", f"len({n})==0", f"len({n})>0", f"len({n})")}
    checks: list[cst.If | cst.IfExp | cst.While] = [
        *function.all(cst.If),
        *function.all(cst.IfExp),
        *function.all(cst.While),
    ]
    return any(squeezed(check.test) in tests for check in checks)


def sort_in_loop(function: Function) -> Iterator[Waste]:
    for call in function.all(cst.Call):
        values = method(call, "sort")
        if function.builtin(call) == "sorted" and call.args:
            values = call.args[0].value
        items, loops = path(values), function.loops(call)
        if not values or not items or not loops:
            continue
        loop = loops[0]
        changes = function.changes(items, within=function.extent(loop))
        adds = [change.node for change in changes if method(change.node, "append", "extend")]
        resorted = assignment(function.parent[call])
        started_anew = any(
            change.rebinds and change.node is not function.parent[call] for change in changes
        )
        if not adds or started_anew:
            continue
        added = only_argument(adds[0])
        in_place = method(call, "sort") or (resorted and path(resorted.target) == items)
        advice = (
            f"`{code(call)}` sorts the whole list again on every turn. Keep `{items}` in order as "
            f"it grows, with `bisect.insort({items}, {code(added) if added else 'item'})` in place "
            "of appending and sorting; if only the smallest is taken, use `heapq`."
        )
        if not (in_place and isinstance(loop, cst.For | cst.While) and len(adds) == 1):
            yield Waste(call, advice)
        else:
            yield _keep_sorted(function, call, values, adds[0], loop, advice)


def _keep_sorted(
    function: Function,
    call: cst.Call,
    values: cst.BaseExpression,
    add: cst.CSTNode,
    loop: cst.For | cst.While,
    advice: str,
) -> Waste:
    items, line = code(values), function.statement(call)
    starts_empty = any(
        (parts := assignment(change.node)) and code(parts.value) == "[]"
        for change in function.changes(items)
    )
    if (
        not starts_empty
        or not isinstance(line, cst.SimpleStatementLine)
        or function.previous(line) is not function.statement(add)
    ):
        return Waste(call, advice)
    elsewhere = [
        use
        for use in function.uses(items)
        if function.inside(use, loop) and not function.inside(use, line)
    ]
    leaves = any(isinstance(node, cst.Return | cst.Yield) for node in walk(loop))
    if len(elsewhere) == 1 and not leaves and not loop.orelse:
        return Waste(
            call,
            f"`{code(call)}` sorts the whole list again on every turn, though nothing reads it "
            "until the loop ends. Move that line to just after the loop.",
            Rewrite({line: []}, after={loop: code(line.body[0])}),
        )
    added = only_argument(add)
    if not added or not method(add, "append") or any(a.keyword for a in call.args):
        return Waste(call, advice)
    insert = f"bisect.insort({items}, {code(added)})"
    return Waste(call, advice, Rewrite({add: insert, line: []}, imports=("import bisect",)))


RULES = (
    Rule("sort-in-loop", sort_in_loop, ("loop:sort", "loop:sorted")),
    Rule("sort-for-extreme", sort_for_extreme, ("sorted",)),
)
