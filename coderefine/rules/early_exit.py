"""Looking at every item when the first match settles the answer."""

from collections.abc import Iterator

import libcst as cst

from coderefine.rules.function import Function
from coderefine.rules.nodes import assignment, code, squeezed, statements, subscript
from coderefine.rules.waste import Rewrite, Rule, Waste

_SOME = (">0", "!=0", ">=1")
_NONE = ("==0", "<1")


def throwaway_list(function: Function) -> Iterator[Waste]:
    for built in function.all(cst.ListComp):
        if built.for_in.asynchronous:
            continue
        use, line = function.sole_use(built)
        user = function.parent[use]
        call = function.parent[user] if isinstance(user, cst.Arg) else None
        name = function.builtin(call)
        if call and name in ("any", "all"):
            old, new = call, f"{name}({code(built)[1:-1]})"
        elif call and name == "len" and (sign := _emptiness(function.parent[call], call)):
            old, new = function.parent[call], ("not " if sign in _NONE else "") + _exists(built)
        elif _tested(user, use):
            old, new = use, _exists(built)
        elif (index := subscript(user)) and code(index) == "0" and built.for_in.ifs:
            yield Waste(
                built,
                f"A whole list is built only for its first item. Loop `{code(built.for_in)}` and "
                f"stop at the first `{code(built.elt)}`; still raise IndexError if there is none.",
                severity="minor",
            )
            continue
        else:
            continue
        # Stopping early would skip the effects of later items.
        safe = function.pure(built)
        yield Waste(
            built,
            f"A whole list is built though its first match settles the answer. Use `{new}` "
            "instead, which stops there.",
            Rewrite({old: new, **({line: []} if line else {})}),
            severity="minor",
            sure=safe,
        )


def _emptiness(test: cst.CSTNode, length: cst.CSTNode) -> str | None:
    """The rest of `len(...) > 0` and its like, if `test` asks only whether there are items."""
    if not isinstance(test, cst.Comparison) or test.left is not length:
        return None
    rest = "".join(squeezed(part) for part in test.comparisons)
    return rest if rest in _SOME + _NONE else None


def _tested(user: cst.CSTNode, use: cst.CSTNode) -> bool:
    if isinstance(user, cst.UnaryOperation):
        return isinstance(user.operator, cst.Not)
    return isinstance(user, cst.If | cst.IfExp | cst.While) and user.test is use


def _exists(built: cst.ListComp) -> str:
    clause = built.for_in
    if len(clause.ifs) == 1 and not clause.inner_for_in:
        return f"any({code(clause.ifs[0].test)} {code(clause.with_changes(ifs=[]))})"
    return f"any(True {code(clause)})"


def missing_break(function: Function) -> Iterator[Waste]:
    for loop in function.all(cst.For):
        match statements(loop.body):
            case [cst.If(orelse=None, body=cst.IndentedBlock() as body) as check]:
                steps = statements(body)
            case _:
                continue
        parts = assignment(steps[0]) if len(steps) == 1 else None
        if not parts or code(parts.value) not in ("True", "False") or loop.orelse:
            continue
        if isinstance(parts.target, cst.Name) and function.pure(check.test):
            yield Waste(
                steps[0],
                f"The loop goes on after `{code(steps[0])}`, which no later turn can undo. "
                "Add `break` after that line.",
                Rewrite(after={function.statement(steps[0]): "break"}),
                severity="minor",
            )


RULES = (
    Rule("throwaway-list", throwaway_list, ("<list>",)),
    Rule("missing-break", missing_break, ("loop:<flag>",)),
)
