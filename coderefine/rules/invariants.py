"""A costly call that gives the same answer on every turn of a loop."""

from collections.abc import Iterator
from itertools import takewhile

import libcst as cst

from coderefine.rules.function import Function, Loop
from coderefine.rules.nodes import (
    assignment,
    code,
    is_lone_statement,
    method,
    only_argument,
    path,
    stem,
    walk,
)
from coderefine.rules.surroundings import PURE_FUNCTIONS, PURE_METHODS
from coderefine.rules.waste import Replacements, Rewrite, Rule, Waste

_AVERAGES = ("mean", "median", "stdev", "pstdev")
_NEED_ITEMS = ("min", "max", *_AVERAGES)  # they raise on an empty collection
_NEW_COLLECTIONS = ("sorted", "set", "list", "dict", "Counter", "split", "splitlines")
_WHOLE_PASS = ("sum", "fsum", "frozenset", "tuple", "count", "index", *_NEED_ITEMS)
_LIGHT = ("compile", "lower", "upper", "casefold")
_COSTLY = (*_WHOLE_PASS, *_NEW_COLLECTIONS, *_LIGHT)


def loop_invariant(function: Function) -> Iterator[Waste]:
    reported: list[cst.CSTNode] = []
    for call in function.all(cst.Call):
        word = _costly(function, call)
        if not word or any(function.inside(call, outer) for outer in reported):
            continue
        loop = function.steady_loop(call, call)
        fresh_each_time = word in _NEW_COLLECTIONS or word not in _COSTLY
        if loop and not (fresh_each_time and _kept(function, call, scalar=word not in _COSTLY)):
            reported.append(call)
            yield _hoisted(function, call, word, loop)


def _costly(function: Function, call: cst.Call) -> str | None:
    callee = function.builtin(call) or ""
    if function.surroundings.only_reads(callee):
        recursive = callee.removeprefix("self.") == function.node.name.value
        given = bool(call.args) or callee.startswith("self.")
        costly = given and not recursive and function.surroundings.costly(callee)
        return callee.removeprefix("self.") if costly else None
    word = call.func.attr.value if isinstance(call.func, cst.Attribute) else callee
    if word not in _COSTLY:
        return None
    if callee in PURE_FUNCTIONS:
        values = [argument.value for argument in call.args if not argument.keyword]
        over_data = len(values) == 1 and not isinstance(values[0], cst.List | cst.Tuple)
        return word if over_data or word == "compile" else None
    return word if word in PURE_METHODS else None


def _kept(function: Function, value: cst.CSTNode, *, scalar: bool) -> bool:
    """Whether each turn may need its own copy of the value, because it stores or changes it."""
    user = function.parent[value]
    if parts := assignment(user):
        name = parts.target
        if not function.definition(name) or len(function.changes(code(name))) > 1:
            return True
        uses = (use for use in function.uses(code(name)) if use is not name)
        return any(
            assignment(function.parent[u]) or _kept(function, u, scalar=scalar) for u in uses
        )
    if isinstance(user, cst.Arg):
        return not function.pure(function.parent[user]) and not scalar
    if isinstance(user, cst.Attribute):
        return not function.pure(function.parent[user])
    if isinstance(user, cst.For):
        return method(value, "copy") is not None or function.builtin(value) == "list"
    readers = cst.ComparisonTarget | cst.Comparison | cst.Subscript | cst.BinaryOperation
    return not isinstance(user, readers | cst.CompFor)


def _hoisted(function: Function, call: cst.Call, word: str, loop: Loop) -> Waste:
    source = code(call)
    name = function.fresh(_name_for(call, word))
    value = source
    words = {node.value for node in walk(call) if isinstance(node, cst.Name)}
    may_raise = word not in _COSTLY or words.intersection((*_NEED_ITEMS, "index"))
    if may_raise and (items := _looped_over(function, loop)):
        # With no turns the original never made the call, so it must not raise now.
        value = f"{source} if {items} else None"
    replace: Replacements = {
        other: name
        for other in function.all(cst.Call)
        if loop in function.loops(other)
        and code(other) == source
        and (other is call or word not in _NEW_COLLECTIONS)
    }
    parts, line = assignment(function.parent[call]), function.statement(call)
    if parts and function.definition(parts.target) and is_lone_statement(line):
        name = code(parts.target)
        replace = {**dict.fromkeys(replace, name), line: []}
    place = function.before(loop)
    return Waste(
        call,
        f"`{source}` gives the same value on every turn. Compute `{name} = {value}` once before "
        f"the loop, and use `{name}` inside it.",
        Rewrite(replace, {place: f"{name} = {value}"}) if place else None,
        severity="minor" if word in _LIGHT else "major",
        sure=word not in _LIGHT and _every_turn(function, call, loop),
    )


def _name_for(call: cst.Call, word: str) -> str:
    """As `sum_prices` for `sum(prices)`, or `lower_text` for `text.lower()`."""
    if word == "compile":
        return "pattern"
    subject = call.args[0].value if call.args and word not in PURE_METHODS else call.func
    if isinstance(subject, cst.Attribute) and subject is call.func:
        subject = subject.value
    return f"{word.strip('_').lower()}_{stem(subject)}"


def _every_turn(function: Function, call: cst.Call, loop: Loop) -> bool:
    """False in a branch, which may be rare, and in `while True`, which may wait for a change."""
    between = takewhile(lambda step: step is not function.extent(loop), function.ancestry(call))
    waits = isinstance(loop, cst.While) and code(loop.test) in ("True", "1")
    return not waits and not any(
        isinstance(step, cst.IndentedBlock) and isinstance(function.parent[step], cst.If | cst.Else)
        for step in between
    )


def _looped_over(function: Function, loop: Loop) -> str | None:
    """The collection whose being empty means that the loop has no turns."""
    over = loop.iter if isinstance(loop, cst.For | cst.CompFor) else None
    while over is not None and not path(over):
        wrapped = function.builtin(over) in ("range", "len", "enumerate", "sorted", "reversed")
        over = only_argument(over) if wrapped else method(over, "items", "values", "keys")
    return path(over)


RULES = (
    Rule(
        "loop-invariant",
        loop_invariant,
        tuple(f"loop:{word}" for word in (*_COSTLY, "<helper>") if word not in _LIGHT),
    ),
)
