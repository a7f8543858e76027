"""What a rule reports, and how its rewrite is applied."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import libcst as cst

from coderefine.rules.function import Function

# Source for an expression or a simple statement; or a node; or statements (none removes it).
Replacement = str | cst.CSTNode | Sequence[cst.BaseStatement]
Replacements = dict[cst.CSTNode, Replacement]


@dataclass(frozen=True)
class Rewrite:
    replace: Mapping[cst.CSTNode, Replacement] = field(default_factory=dict)
    before: Mapping[cst.CSTNode, str] = field(default_factory=dict)  # source, by statement
    after: Mapping[cst.CSTNode, str] = field(default_factory=dict)
    imports: tuple[str, ...] = ()

    def applied_to(self, function: Function) -> str:
        return function.module.visit(_Rewriter(self)).code


@dataclass(frozen=True)
class Waste:
    node: cst.CSTNode
    advice: str  # what to do, in the code's own names
    rewrite: Rewrite | None = None
    severity: str = "major"
    # False where it hangs on a type that the code does not state, or seldom matters.
    # Worth a try on a chosen target, but noise in a scan.
    sure: bool = True
    # A wordier rewrite with no cost of setting up, for when that cost loses on tiny inputs.
    lean: Rewrite | None = None


@dataclass(frozen=True)
class Rule:
    name: str
    find: Callable[[Function], Iterator[Waste]]
    clues: tuple[str, ...]  # a function with none of these is passed over; see clues.py


class _Rewriter(cst.CSTTransformer):
    def __init__(self, rewrite: Rewrite) -> None:
        super().__init__()
        self.rewrite = rewrite

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        new = self.rewrite.replace.get(original_node, updated_node)
        if isinstance(new, str):
            new = _parse_like(original_node, new)
        before = _parse_lines(self.rewrite.before.get(original_node, ""))
        after = _parse_lines(self.rewrite.after.get(original_node, ""))
        if isinstance(new, cst.CSTNode) and not before and not after:
            return new
        middle = [new.with_changes(leading_lines=[])] if isinstance(new, cst.CSTNode) else new
        lines: list[Any] = [*before, *middle, *after]
        if lines:
            # Comments and blank lines introduce the whole step, so they stay on top.
            leading = [*original_node.leading_lines, *lines[0].leading_lines]
            lines[0] = lines[0].with_changes(leading_lines=leading)
        return cst.FlattenSentinel(lines)


def _parse_like(old: cst.CSTNode, source: str) -> cst.CSTNode:
    if isinstance(old, cst.BaseExpression):
        new = cst.parse_expression(f"({source})")
        new = new.with_changes(lpar=new.lpar[1:], rpar=new.rpar[:-1])
        keep = old.lpar and not isinstance(old, cst.Tuple | cst.GeneratorExp)
        return new.with_changes(lpar=old.lpar, rpar=old.rpar) if keep else new
    return cst.ensure_type(cst.parse_statement(source), cst.SimpleStatementLine).body[0]


def _parse_lines(source: str) -> Sequence[cst.BaseStatement]:
    return cst.parse_module(source + "\n").body if source else ()
