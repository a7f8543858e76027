"""`count`, `index` and `remove` each walk the list; in a loop that is quadratic."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from coderefine.rules.function import Function, Loop
from coderefine.rules.nodes import (
    COMPREHENSIONS,
    assigned,
    code,
    comparison,
    conjuncts,
    method,
    only_argument,
    operand,
    path,
    stem,
)
from coderefine.rules.waste import Replacements, Rewrite, Rule, Waste


class Search(NamedTuple):
    call: cst.Call
    items: cst.BaseExpression
    item: cst.BaseExpression


def _searches(function: Function, name: str) -> Iterator[Search]:
    for call in function.all(cst.Call):
        items, item = method(call, name), only_argument(call)
        if items and item and function.loops(call) and not _fallback(function, call, item):
            yield Search(call, items, item)


def _fallback(function: Function, call: cst.Call, item: cst.BaseExpression) -> bool:
    """Whether this is the search in `table[x] if x in table else items.index(x)`."""
    choice = function.parent[call]
    if not isinstance(choice, cst.IfExp) or choice.orelse is not call:
        return False
    sides = comparison(choice.test, cst.In)
    return sides is not None and code(sides.left) == code(item)


def _lookups(function: Function, name: str) -> Iterator[tuple[Search, Loop, list[Search]]]:
    """Searches of a fixed sequence for a changing item, each with its like in the same loop."""
    searches = list(_searches(function, name))
    for search in searches:
        call, items, item = search
        loop = function.steady_loop(call, items)
        if not loop or function.steady(item, function.loops(call)[0]):
            continue
        kind = function.kind(items)
        # In a string these methods look for substrings, which a table of items cannot hold.
        if kind in ("list", "tuple", None) or (kind == "str" and _drawn_from(function, search)):
            alike = [s for s in searches if code(s.items) == code(items)]
            yield search, loop, [s for s in alike if loop in function.loops(s.call)]


def _drawn_from(function: Function, search: Search) -> bool:
    """Whether the item is known to be one of the sequence's own."""
    call, items, item = search
    whole, one = code(items), code(item)
    views = [whole, *(f"{view}({whole})" for view in ("set", "sorted", "reversed", "enumerate"))]
    found = function.definition(items)
    if found and function.builtin(found.value) in ("sorted", "list"):
        arguments = cst.ensure_type(found.value, cst.Call).args
        views += [code(a.value) for a in arguments if not a.keyword]
    for loop in function.loops(call):
        if isinstance(loop, cst.For | cst.CompFor):
            last = code(list(assigned(loop.target))[-1])
            if last == one and code(loop.iter) in views:
                return True
            if one == f"{whole}[{last}]":
                return True
        elif isinstance(loop, cst.Lambda) and code(loop.params) == one:
            user = function.parent[function.parent[loop]]
            if isinstance(user, cst.Call) and any(code(a.value) in views for a in user.args):
                return True
    return False


def count_in_loop(function: Function) -> Iterator[Waste]:
    for search, loop, alike in _lookups(function, "count"):
        call, items, item = search
        counts = function.fresh("counts")
        build = f"{counts} = Counter({code(items)})"
        place = function.before(loop)
        lookups: Replacements = {other: f"{counts}[{code(its)}]" for other, _, its in alike}
        imports = ("from collections import Counter",)
        rewrite = Rewrite(lookups, {place: build}, imports=imports) if place else None
        yield Waste(
            call,
            f"`{code(call)}` walks all of `{code(items)}` on every turn. Add `from collections "
            f"import Counter`, count once before the loop with `{build}`, and use "
            f"`{counts}[{code(item)}]` instead.",
            rewrite,
            sure=function.kind(items) is not None or _drawn_from(function, search),
            lean=_counted_in_dict(function, alike, counts, place) if place else None,
        )


def _counted_in_dict(
    function: Function, searches: list[Search], counts: str, place: cst.CSTNode
) -> Rewrite:
    each, items = function.fresh("item"), code(searches[0].items)
    step = f"{counts}[{each}] = {counts}.get({each}, 0) + 1"
    return Rewrite(
        {call: f"{counts}.get({code(item)}, 0)" for call, _, item in searches},
        {place: f"{counts} = {{}}\nfor {each} in {items}:\n    {step}"},
    )


def index_in_loop(function: Function) -> Iterator[Waste]:
    for search, loop, alike in _lookups(function, "index"):
        call, items, _ = search
        table, at, each = (function.fresh(name) for name in ("positions", "position", "item"))
        fill = f"for {at}, {each} in enumerate({code(items)}):"
        step = f"{table}.setdefault({each}, {at})"
        place = function.before(loop)
        lookups: Replacements = {s.call: _position(function, s, table) for s in alike}
        build = f"{table} = {{}}\n{fill}\n    {step}"
        rewrite = Rewrite(lookups, {place: build}) if place else None
        yield Waste(
            call,
            f"`{code(call)}` searches `{code(items)}` from its start on every turn. Before the "
            f"loop, note each item's first position: `{table} = {{}}`, then `{fill} {step}`. Use "
            f"`{_position(function, search, table)}` instead.",
            rewrite,
            sure=function.kind(items) is not None or _drawn_from(function, search),
        )


def _position(function: Function, search: Search, table: str) -> str:
    call, _, item = search
    lookup = f"{table}[{code(item)}]"
    if _drawn_from(function, search) or _checked(function, search):
        return lookup
    # A missing item must still raise the list's ValueError.
    either = f"{lookup} if {operand(item)} in {table} else {code(call)}"
    loose = isinstance(function.parent[call], cst.Arg | cst.Assign | cst.Element | cst.Lambda)
    return either if loose else f"({either})"


def _checked(function: Function, search: Search) -> bool:
    call, items, item = search
    containers = (code(items), f"{stem(items)}_set")  # the second is `list-membership`'s
    for step in function.ancestry(call):
        tests = [step.test] if isinstance(step, cst.If | cst.IfExp) else []
        if isinstance(step, COMPREHENSIONS):
            tests = [condition.test for condition in step.for_in.ifs]
        for test in (part for whole in tests for part in conjuncts(whole)):
            sides = comparison(test, cst.In)
            if sides and code(sides.left) == code(item) and code(sides.right) in containers:
                return True
    return False


def remove_in_loop(function: Function) -> Iterator[Waste]:
    for call, items, item in _searches(function, "remove"):
        name = path(items)
        if not name or function.kind(items) not in ("list", None):
            continue
        changes = function.changes(name, within=function.extent(function.loops(call)[0]))
        if any(change.rebinds for change in changes) or name in ("os", "self"):
            continue
        found = function.definition(item)
        source = found.value if found else item
        if function.builtin(source) in ("min", "max") and name in function.reads(source):
            yield Waste(
                call,
                f"`{code(source)}` and `{code(call)}` each walk the list on every turn. Sort "
                f"`{name}` once before the loop and take its items in order; if items are added "
                "meanwhile, use `heapq.heappush` and `heapq.heappop`.",
            )
        else:
            yield Waste(
                call,
                f"`{code(call)}` searches and shifts the list on every turn. Collect what is to go "
                f"in a set `gone`, and filter once after the loop: "
                f"`{name}[:] = [x for x in {name} if x not in gone]`. Count with a `Counter` "
                "instead if only the first of equal items should go.",
                severity="minor",
                sure=function.kind(items) == "list",
            )


RULES = (
    Rule("count-in-loop", count_in_loop, ("loop:count",)),
    Rule("index-in-loop", index_in_loop, ("loop:index",)),
    Rule("remove-in-loop", remove_in_loop, ("loop:remove",)),
)
