"""Adding up, on every turn, nearly the same items as on the turn before."""

from collections.abc import Iterator

import libcst as cst

from coderefine.rules.function import Function, Loop
from coderefine.rules.nodes import (
    assigned,
    code,
    method,
    only_argument,
    path,
    squeezed,
    subscript,
)
from coderefine.rules.waste import Rewrite, Rule, Waste

_IMPORT = ("from itertools import accumulate",)


def repeated_prefix(function: Function) -> Iterator[Waste]:
    for call in function.all(cst.Call):
        name, values = function.builtin(call), only_argument(call)
        if name not in ("sum", "min", "max") or not values or not function.loops(call):
            continue
        loop = function.loops(call)[0]
        if function.steady(call, loop):
            continue
        window = subscript(values)
        if isinstance(values, cst.Subscript) and isinstance(window, cst.Slice):
            if function.steady(values.value, loop) and not _chunks(loop):
                yield _of_slice(function, call, name, values.value, window, loop)
        elif isinstance(values, cst.GeneratorExp | cst.ListComp):
            if _up_to_turn(function, values, loop):
                yield _running(call, name, code(values.elt))
        elif items := path(values):
            changes = function.changes(items, within=function.extent(loop))
            if changes and all(method(change.node, "append") for change in changes):
                added = only_argument(changes[0].node)
                yield _running(call, name, code(added) if added else "item")


def _chunks(loop: Loop) -> bool:
    """Whether the loop strides, so that its slices do not overlap."""
    over = getattr(loop, "iter", None)
    return isinstance(over, cst.Call) and path(over.func) == "range" and len(over.args) == 3


def _up_to_turn(function: Function, values: cst.GeneratorExp | cst.ListComp, loop: Loop) -> bool:
    """Whether this is `f(j) for j in range(i)` or `f(x) for x in xs[:i]`, `f` being fixed."""
    over, part = values.for_in.iter, subscript(values.for_in.iter)
    prefix = isinstance(part, cst.Slice) and part.lower is None
    counted = function.builtin(over) == "range" and only_argument(over) is not None
    if not (prefix or counted) or values.for_in.ifs or not hasattr(loop, "target"):
        return False
    turn = {code(name) for name in assigned(loop.target)}
    own = {code(name) for name in assigned(values.for_in.target)}
    others = {name for name in function.reads(values.elt) if name.partition(".")[0] not in own}
    return bool(turn & function.reads(over)) and function.unchanged(others, loop, aside=values)


def _running(call: cst.Call, name: str, item: str) -> Waste:
    step = f"running += {item}" if name == "sum" else f"running = {name}(running, {item})"
    return Waste(
        call,
        f"`{code(call)}` starts from the first item again on every turn. Keep the value so far in "
        f"a variable `running`, update it once for each new item with `{step}`, and use that.",
    )


def _of_slice(
    function: Function,
    call: cst.Call,
    name: str,
    values: cst.BaseExpression,
    window: cst.Slice,
    loop: Loop,
) -> Waste:
    items = code(values)
    start, stop = (code(end) if end else "" for end in (window.lower, window.upper))
    start = "" if start == "0" else start
    if name != "sum" and (start or not stop):
        return Waste(
            call,
            f"`{code(call)}` looks at most of the same items again on every turn. Carry the "
            f"{name}imum from turn to turn: in one pass from the end for a suffix, or with a "
            "`collections.deque` of the positions that can still win for a window.",
            severity="minor" if stop else "major",
        )
    offset = _offset(loop, items, window.upper if stop else window.lower)
    if name == "sum":
        table, build = _table(function, "sums", f"list(accumulate({items}, initial=0))", loop)
        lookup = f"{table}[{stop or -1}]" + (f" - {table}[{start}]" if start else "")
        # A window's ends may lie outside the list, where a slice forgives and an index does not.
        safe = offset is not None and not (start and stop)
    else:
        word = "highest" if name == "max" else "lowest"
        table, build = _table(function, word, f"list(accumulate({items}, {name}))", loop)
        lookup = f"{table}[{stop.replace(' ', '').removesuffix('+1')}]"
        if not stop.replace(" ", "").endswith("+1"):
            lookup = f"{table}[{stop} - 1]"
        safe = offset == 1
    place = function.before(loop)
    tight = start and isinstance(function.parent[call], cst.BinaryOperation | cst.UnaryOperation)
    rewrite = None
    if place and safe:
        before = {} if function.uses(table) else {place: build}
        rewrite = Rewrite({call: f"({lookup})" if tight else lookup}, before, {}, _IMPORT)
    return Waste(
        call,
        f"`{code(call)}` goes over the same items again on every turn. Add `{_IMPORT[0]}`, compute "
        f"`{build}` once before the loop, and use `{lookup}` instead.",
        rewrite,
    )


def _table(function: Function, word: str, value: str, loop: Loop) -> tuple[str, str]:
    """A name for `value` and its assignment: that just above the loop, if there is one."""
    above = function.previous(function.statement(loop))
    name, _, made = code(above).partition(" = ") if above else ("", "", "")
    name = name if made == value and name.isidentifier() else function.fresh(word)
    return name, f"{name} = {value}"


def _offset(loop: Loop, items: str, end: cst.BaseExpression | None) -> int | None:
    """0 if `end` runs within 0 to len(items), 1 if within 1 to len(items), else None."""
    if end is None or not isinstance(loop, cst.For | cst.CompFor):
        return None
    turn, over = code(next(assigned(loop.target))), squeezed(loop.iter)
    size = f"len({items})"
    if over in (f"range({size})", f"range(0,{size})", f"range(1,{size})", f"enumerate({items})"):
        return {turn: 0, f"{turn}+1": 1}.get(squeezed(end))
    if over in (f"range(1,{size}+1)", f"enumerate({items},1)", f"enumerate({items},start=1)"):
        return {turn: 1}.get(squeezed(end))
    return {turn: 0}.get(squeezed(end)) if over == f"range({size}+1)" else None


RULES = (Rule("repeated-prefix", repeated_prefix, ("loop:sum", "loop:min", "loop:max")),)
