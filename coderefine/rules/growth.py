"""Growing a collection by making a longer copy of it on every turn."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from coderefine.rules.function import Function, Loop
from coderefine.rules.nodes import assignment, code, operand, path, walk
from coderefine.rules.waste import Replacements, Rewrite, Rule, Waste

_ARRAY_JOINS = ("np.append", "np.concatenate", "np.vstack", "np.hstack", "pd.concat")


class _Piece(NamedTuple):
    """What one step adds to a string."""

    text: str
    in_front: bool


def _terms(value: cst.BaseExpression) -> list[cst.BaseExpression]:
    if isinstance(value, cst.BinaryOperation) and isinstance(value.operator, cst.Add):
        return [*_terms(value.left), value.right]
    return [value]


def _regrown(
    function: Function,
) -> Iterator[tuple[cst.Assign, cst.BaseExpression, cst.BaseExpression, Loop]]:
    """Assignments in a loop that make a name's new value from its old one."""
    for statement in function.all(cst.Assign):
        parts, loops = assignment(statement), function.loops(statement)
        name = path(parts.target) if parts else None
        if not (parts and name and loops and name in code(parts.value)):
            continue
        if _accumulates(function, name, loops[0]):
            yield statement, *parts, loops[0]


def _accumulates(function: Function, name: str, loop: Loop) -> bool:
    """Whether the name's value lives on from turn to turn."""
    return all(
        isinstance(change.node, cst.AugAssign)
        or (isinstance(change.node, cst.Assign) and name in function.reads(change.node.value))
        for change in function.changes(name, within=loop)
        if change.rebinds
    )


def list_growth(function: Function) -> Iterator[Waste]:
    for statement, target, value, _ in _regrown(function):
        name, terms = code(target), _terms(value)
        if isinstance(value, cst.List) and value.elements and code(value.elements[0].value) == name:
            if isinstance(value.elements[0], cst.StarredElement):
                rest = cst.List(value.elements[1:])
                yield _extended(function, statement, name, [rest])
        elif any(function.kind(term) == "number" for term in terms):
            continue
        elif len(terms) > 1 and "list" in (function.kind(target), function.kind(value)):
            if code(terms[0]) == name:
                yield _extended(function, statement, name, terms[1:])
            elif code(terms[-1]) == name:
                yield Waste(
                    statement,
                    f"`{code(statement)}` copies the whole list on every turn. Append to the end "
                    f"of `{name}` instead, and call `{name}.reverse()` once after the loop.",
                )
    for call in function.all(cst.Call):
        if function.builtin(call) == "sum" and [code(a.value) for a in call.args[1:]] == ["[]"]:
            if isinstance(call.args[0].value, cst.List | cst.Tuple):
                continue
            part, item = function.fresh("part"), function.fresh("item")
            flat = f"[{item} for {part} in {operand(call.args[0].value)} for {item} in {part}]"
            yield Waste(
                call,
                f"`{code(call)}` copies the result so far for each list that it adds. "
                f"Use `{flat}` instead.",
                Rewrite({call: flat}),
            )


def _extended(
    function: Function, statement: cst.Assign, name: str, terms: list[cst.BaseExpression]
) -> Waste:
    new = f"{name}.extend({' + '.join(map(operand, terms))})"
    match terms:
        case [cst.List(elements=[cst.Element(value=item)])]:
            new = f"{name}.append({code(item)})"
    return Waste(
        statement,
        f"`{code(statement)}` copies the whole list on every turn. Use `{new}` instead.",
        Rewrite({statement: new}) if _owned(function, name) else None,
    )


def _owned(function: Function, name: str) -> bool:
    """Whether the function made the collection itself, so that no caller sees it change."""
    bindings = [change.node for change in function.changes(name) if change.rebinds]
    values = [parts.value if (parts := assignment(node)) else None for node in bindings]
    made = [value for value in values if value and name not in function.reads(value)]
    borrowed = any(path(value) for value in made) or any(isinstance(b, cst.Param) for b in bindings)
    return "." not in name and bool(made) and not borrowed


def copy_growth(function: Function) -> Iterator[Waste]:
    for statement, target, value, _ in _regrown(function):
        name, new = code(target), None
        match value:
            case cst.Dict(elements=[cst.StarredDictElement(value=first), *rest]) if rest:
                if code(first) == name:
                    new = f"{name}.update({code(cst.Dict(rest))})"
                if new and len(rest) == 1 and isinstance(rest[0], cst.DictElement):
                    new = f"{name}[{code(rest[0].key)}] = {code(rest[0].value)}"
            case cst.BinaryOperation(operator=cst.BitOr(), left=left, right=right):
                if code(left) == name and function.kind(target) in ("set", "dict"):
                    new = f"{name} |= {code(right)}"
            case cst.Call(func=cst.Attribute(value=left, attr=cst.Name("union")), args=[other]):
                if code(left) == name and function.kind(target) == "set":
                    new = f"{name}.update({code(other)})"
            case cst.Call(func=func) if path(func) in _ARRAY_JOINS:
                yield Waste(
                    statement,
                    f"`{code(statement)}` copies all of `{name}` on every turn. Append the pieces "
                    f"to a list in the loop, and join them with one call after it.",
                )
        if new:
            yield Waste(
                statement,
                f"`{code(statement)}` copies all of `{name}` on every turn. Use `{new}` instead.",
                Rewrite({statement: new}) if _owned(function, name) else None,
            )


def string_growth(function: Function) -> Iterator[Waste]:
    steps: list[cst.Assign | cst.AugAssign] = [statement for statement, *_ in _regrown(function)]
    steps += [s for s in function.all(cst.AugAssign) if isinstance(s.operator, cst.AddAssign)]
    done = set()
    for step in steps:
        target = step.target if isinstance(step, cst.AugAssign) else step.targets[0].target
        name = path(target)
        if not name or name in done or function.kind(target) != "str":
            continue
        if not (loops := [x for x in function.loops(step) if _accumulates(function, name, x)]):
            continue
        pieces = {
            change.node: _piece(change.node, name)
            for change in function.changes(name, within=loops[-1])
        }
        if not (piece := pieces.get(step)):
            continue
        done.add(name)
        yield _joined(function, step, name, piece, pieces, loops[-1])


def _joined(
    function: Function,
    step: cst.Assign | cst.AugAssign,
    name: str,
    piece: _Piece,
    pieces: dict[cst.CSTNode, _Piece | None],
    loop: Loop,
) -> Waste:
    """`pieces` has every change to the string in the loop; `piece` is that of `step`."""
    parts = function.fresh("parts")
    finish = f'{name} = "".join({f"reversed({parts})" if piece.in_front else parts})'
    alike = all(other and other.in_front == piece.in_front for other in pieces.values())
    rewrite = None
    if alike and _only_grown(function, name, loop, len(pieces)):
        appends: Replacements = {
            node: f"{parts}.append({other.text})" for node, other in pieces.items() if other
        }
        rewrite = Rewrite(appends, {loop: f"{parts} = [{name}]"}, {loop: finish})
    # CPython extends a local string in place under `s += x`, so that seldom matters.
    copies = piece.in_front or "." in name or len(_terms(step.value)) > 2
    return Waste(
        step,
        f"`{code(step)}` can copy the whole string on every turn. Start `{parts} = [{name}]` "
        f"before the loop, use `{parts}.append({piece.text})` in it, and set `{finish}` after it.",
        rewrite,
        severity="minor",
        sure=copies and rewrite is not None,
    )


def _piece(step: cst.CSTNode, name: str) -> _Piece | None:
    if isinstance(step, cst.AugAssign):
        is_added = isinstance(step.operator, cst.AddAssign)
        return _Piece(code(step.value), in_front=False) if is_added else None
    terms = _terms(step.value) if isinstance(step, cst.Assign) else []
    if len(terms) > 1 and code(terms[0]) == name:
        return _Piece(" + ".join(map(operand, terms[1:])), in_front=False)
    if len(terms) > 1 and code(terms[-1]) == name:
        return _Piece(" + ".join(map(operand, terms[:-1])), in_front=True)
    return None


def _only_grown(function: Function, name: str, loop: Loop, steps: int) -> bool:
    """Whether nothing looks at the string until the loop is over."""
    nodes = list(walk(loop))
    assignments = sum(isinstance(c.node, cst.Assign) for c in function.changes(name, within=loop))
    mentions = sum(path(node) == name for node in nodes)
    leaves = any(isinstance(node, cst.Return | cst.Yield) for node in nodes)
    return mentions == steps + assignments and not leaves and not getattr(loop, "orelse", None)


RULES = (
    Rule("list-growth", list_growth, ("loop:<grow>", "<flatten>")),
    Rule("copy-growth", copy_growth, ("loop:<grow>", "loop:union", "loop:<array>")),
    Rule("string-growth", string_growth, ("loop:<grow>",)),
)
