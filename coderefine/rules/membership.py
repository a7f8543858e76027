"""`x in items` walks a list from its start; in a loop that is quadratic."""

from collections.abc import Iterator

import libcst as cst

from coderefine.rules.function import Function, Loop
from coderefine.rules.nodes import (
    code,
    comparison,
    method,
    only_argument,
    path,
    statements,
    stem,
    subscript,
)
from coderefine.rules.waste import Replacements, Rewrite, Rule, Waste


def _tests(function: Function) -> Iterator[tuple[cst.Comparison, cst.BaseExpression]]:
    for test in function.all(cst.Comparison):
        if sides := comparison(test, cst.In, cst.NotIn):
            yield test, sides.right


def copy_for_lookup(function: Function) -> Iterator[Waste]:
    for test, container in _tests(function):
        inner = only_argument(container)
        if not inner or function.builtin(container) not in ("list", "tuple", "sorted"):
            continue
        mapping = method(inner, "keys")
        if mapping or function.kind(inner) in ("dict", "set"):
            # Kept as a view where the type is unstated, lest it be taken for a list.
            known = mapping and function.kind(mapping) == "dict"
            direct = code(mapping if mapping and known else inner)
            yield Waste(
                test,
                f"`{code(container)}` copies every key just to search the copy. "
                f"Test `{code(test.left)} in {direct}` directly.",
                Rewrite({container: direct}),
                "major" if function.loops(test) else "minor",
            )


def list_membership(function: Function) -> Iterator[Waste]:
    for test, container in _tests(function):
        loops = function.loops(test)
        if not loops or isinstance(container, cst.List | cst.Tuple):
            continue
        if function.steady(test.left, loops[-1]):
            continue
        kind = "list" if method(container, "values") else function.kind(container)
        if kind not in ("list", "tuple", None) or _short(function, container):
            continue
        if loop := function.steady_loop(test, container):
            if kind or _parameter(function, container):
                yield _fixed(function, test, container, loop, sure=kind is not None)
        elif kind and isinstance(subscript(container), cst.Slice):
            yield Waste(
                test,
                f"`{code(test)}` copies and searches part of the list on every turn. Keep a set "
                f"`seen` of the items passed so far, and test `{code(test.left)} in seen`.",
            )
        elif kind == "list" and (name := path(container)):
            # A list that is made anew or popped on each turn stays short.
            lasting = [x for x in loops if _only_grows(function, name, x)]
            if lasting:
                yield _growing(function, test, container, lasting[-1])


def _only_grows(function: Function, name: str, loop: Loop) -> bool:
    changes = function.changes(name, within=function.extent(loop))
    return any(method(change.node, "append", "extend") for change in changes) and not any(
        change.rebinds or method(change.node, "pop", "clear") for change in changes
    )


def _parameter(function: Function, node: cst.BaseExpression) -> bool:
    root = (path(node) or "").partition(".")[0]
    calls = function.all(cst.Call)
    if any(path(method(call, "get", "items", "keys", "add")) == path(node) for call in calls):
        return False  # a dict or a set
    return any(parameter.name.value == root for parameter in function.all(cst.Param))


def _short(function: Function, container: cst.BaseExpression) -> bool:
    found = function.definition(container)
    written_out = found and isinstance(found.value, cst.List | cst.Tuple)
    return bool(written_out) and len(function.changes(code(container))) == 1


def _fixed(
    function: Function,
    test: cst.Comparison,
    container: cst.BaseExpression,
    loop: Loop,
    *,
    sure: bool,
) -> Waste:
    source = code(container)
    name = function.fresh(f"{stem(container)}_set" if path(container) else "known")
    build = f"set({source})"
    if isinstance(container, cst.ListComp):
        build = f"{{{source[1:-1]}}}"
    elif function.builtin(container) == "list" and (inner := only_argument(container)):
        build = f"set({code(inner)})"
    same: Replacements = {
        other: name
        for each, other in _tests(function)
        if code(other) == source and loop in function.loops(each)
    }
    place = function.before(loop)
    return Waste(
        test,
        ("" if sure else f"If `{source}` is a list: ")
        + f"`{code(test)}` searches the whole list on every turn. Before the loop, build "
        f"`{name} = {build}` once, and test `{code(test.left)} in {name}` instead.",
        Rewrite(same, {place: f"{name} = {build}"}) if place else None,
        sure=sure,
    )


def _growing(
    function: Function, test: cst.Comparison, container: cst.BaseExpression, loop: Loop
) -> Waste:
    items, seen = code(container), function.fresh(f"{stem(container)}_set")
    return Waste(
        test,
        f"`{code(test)}` searches the growing list `{items}` on every turn. Keep a set beside it: "
        f"`{seen} = set({items})` before the loop, `{seen}.add(...)` wherever `{items}` is "
        f"appended to, and test `{code(test.left)} in {seen}` instead. Keep the list too.",
        _first_of_each(function, test, container, loop) or _shadow(function, container, loop, seen),
    )


def _first_of_each(
    function: Function, test: cst.Comparison, container: cst.BaseExpression, loop: Loop
) -> Rewrite | None:
    """A loop that does nothing but drop repeats is `dict.fromkeys`."""
    found = function.definition(container)
    if not found or code(found.value) != "[]" or not isinstance(loop, cst.For):
        return None
    items, item = code(container), code(loop.target)
    match statements(loop.body):
        case [cst.If(orelse=None) as check] if check.test is test:
            body = [code(statement) for statement in statements(check.body)]
        case _:
            return None
    if (
        code(test) != f"{item} not in {items}"
        or body != [f"{items}.append({item})"]
        or loop.orelse
        or loop.asynchronous
        or function.previous(loop) is not function.statement(found.statement)
        or not all(function.inside(use, loop) for use in function.uses(item))
    ):
        return None
    unique = f"list(dict.fromkeys({code(loop.iter)}))"
    last = function.uses(items)[-1]
    result = function.parent[last]
    if isinstance(result, cst.Return) and function.previous(function.statement(result)) is loop:
        return Rewrite({function.statement(found.statement): [], loop: [], last: unique})
    return Rewrite({found.value: unique, loop: []})


def _shadow(
    function: Function, container: cst.BaseExpression, loop: Loop, seen: str
) -> Rewrite | None:
    """Keep a set in step with the list, or in its place if the list is only searched."""
    items, extent = code(container), function.extent(loop)
    adds: dict[cst.CSTNode, cst.BaseExpression] = {}
    for change in function.changes(items, within=extent):
        added = only_argument(change.node)
        alone = isinstance(function.statement(change.node), cst.SimpleStatementLine)
        if not (added and alone and method(change.node, "append") and function.pure(added)):
            return None
        adds[change.node] = added
    tests = [c for t, c in _tests(function) if code(c) == items and function.inside(t, extent)]
    found = function.definition(container)
    empty = found is not None and code(found.value) == "[]"
    searched_only = len(function.uses(items)) == 1 + len(adds) + len(tests)
    if found and empty and searched_only and isinstance(found.statement, cst.Assign):
        calls = {call: f"{items}.add({code(added)})" for call, added in adds.items()}
        return Rewrite({found.value: "set()", **calls})
    if not (place := function.before(loop)):
        return None
    empty = empty and len(function.changes(items)) == 1 + len(adds)
    return Rewrite(
        dict.fromkeys(tests, seen),
        {place: f"{seen} = set({'' if empty else items})"},
        {function.statement(call): f"{seen}.add({code(added)})" for call, added in adds.items()},
    )


RULES = (
    Rule("copy-for-lookup", copy_for_lookup, ("keys", "loop:<in>")),
    Rule("list-membership", list_membership, ("loop:<in>",)),
)
