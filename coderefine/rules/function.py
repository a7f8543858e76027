"""One function as a libcst tree: its loops, what it changes, and what stays the same in a loop.

The answers are good guesses, not proofs. Aliases, for one, are not followed: the judge decides.
"""

import ast
import builtins
import keyword
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeVar

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from coderefine.rules import surroundings
from coderefine.rules.nodes import (
    COMPREHENSIONS,
    assigned,
    assignment,
    base_path,
    children,
    code,
    is_lone_statement,
    path,
    walk,
)
from coderefine.rules.surroundings import MUTATORS, PURE_FUNCTIONS, PURE_METHODS

Loop = cst.For | cst.While | cst.CompFor | cst.Lambda  # a lambda only as a key, filter or map
N = TypeVar("N", bound=cst.CSTNode)

_CALL_PER_ITEM = ("sorted", "sort", "min", "max", "filter", "map")


@dataclass(frozen=True)
class Change:
    path: str
    node: cst.CSTNode  # the statement, call or loop that makes it
    rebinds: bool  # else the object itself may change


class Definition(NamedTuple):
    statement: cst.CSTNode
    value: cst.BaseExpression


class Function:
    def __init__(self, source: str, outer: surroundings.Surroundings) -> None:
        tree = ast.parse(source).body[0]
        assert isinstance(tree, surroundings.Def)
        self.tree = tree
        self.surroundings = surroundings.of_function(tree, outer)
        self.module = cst.parse_module(source)
        self.node = cst.ensure_type(self.module.body[0], cst.FunctionDef)
        self.parent: dict[cst.CSTNode, cst.CSTNode] = {}
        self._by_type: dict[type, list[cst.CSTNode]] = {}
        self._first: dict[cst.CSTNode, int] = {}  # a node's number; those inside it follow on
        stack: list[cst.CSTNode] = [self.node]
        while stack:
            node = stack.pop()
            self._first[node] = len(self._first)
            self._by_type.setdefault(type(node), []).append(node)
            for child in reversed(list(children(node))):
                self.parent[child] = node
                stack.append(child)
        self._last = dict(self._first)
        for node in reversed(self._first):
            if outer_node := self.parent.get(node):
                self._last[outer_node] = max(self._last[outer_node], self._last[node])

    def all(self, kind: type[N]) -> list[N]:
        return self._by_type.get(kind, [])  # type: ignore[return-value]

    def line(self, node: cst.CSTNode) -> int:
        return self._lines[node]

    @cached_property
    def _lines(self) -> dict[cst.CSTNode, int]:
        spans = MetadataWrapper(self.module, unsafe_skip_copy=True).resolve(PositionProvider)
        return {node: span.start.line for node, span in spans.items()}

    def ancestry(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """The node, its parent, and so on up to the function."""
        yield node
        while node in self.parent:
            node = self.parent[node]
            yield node

    def inside(self, node: cst.CSTNode, outer: cst.CSTNode) -> bool:
        return self._first[outer] <= self._first[node] <= self._last[outer]

    def statement(self, node: cst.CSTNode) -> cst.CSTNode:
        """The line or compound statement that holds `node`, before which another can be put."""
        return next(
            step
            for step in self.ancestry(node)
            if isinstance(self.parent.get(step), cst.IndentedBlock | None)
        )

    def previous(self, statement: cst.CSTNode) -> cst.CSTNode | None:
        """The statement just above this one in its block."""
        if statement is self.node:  # its whole body is on its own line
            return None
        siblings = [None, *children(self.parent[statement])]
        return siblings[siblings.index(statement) - 1]

    def loops(self, node: cst.CSTNode) -> list[Loop]:
        """The loops that evaluate `node` over and over, innermost first."""
        found: list[Loop] = []
        steps = list(self.ancestry(node))
        for child, outer in pairwise(steps):
            if isinstance(outer, cst.FunctionDef):
                break
            if isinstance(outer, cst.For | cst.While | cst.CompFor):
                if child not in (getattr(outer, "iter", None), getattr(outer, "orelse", None)):
                    found.append(outer)
            elif isinstance(outer, COMPREHENSIONS) and child is not outer.for_in:
                clauses = [outer.for_in]
                while clauses[-1].inner_for_in:
                    clauses.append(clauses[-1].inner_for_in)
                found.extend(reversed(clauses))
            elif isinstance(outer, cst.Lambda):
                call = self.parent.get(self.parent[outer])
                callee = path(call.func) if isinstance(call, cst.Call) else None
                if (callee or "").rpartition(".")[2] not in _CALL_PER_ITEM:
                    break
                found.append(outer)
        if self._leaves_loop(node, found):
            return []
        return [loop for loop in found if not _brief(loop) and not self._breaks(node, loop)]

    def _breaks(self, node: cst.CSTNode, loop: Loop) -> bool:
        """Whether the next statement ends that loop, so that `node` runs once in it."""
        line = next(
            (x for x in self.ancestry(node) if isinstance(x, cst.SimpleStatementLine)), None
        )
        block = self.parent.get(line) if line else None
        if not isinstance(block, cst.IndentedBlock):
            return False
        after = [y for x, y in pairwise(block.body) if x is line]
        is_last = any(isinstance(x, cst.Break) for each in after for x in each.children)
        around = (x for x in self.ancestry(block) if isinstance(x, cst.For | cst.While))
        return is_last and next(around, None) is loop

    def _leaves_loop(self, node: cst.CSTNode, loops: list[Loop]) -> bool:
        """Whether `node` is in a `return` or `raise`, and so runs once."""
        return bool(loops) and any(
            isinstance(step, cst.Return | cst.Raise) and not self.inside(loops[0], step)
            for step in self.ancestry(node)
        )

    def extent(self, loop: Loop) -> cst.CSTNode:
        """The node that holds all that the loop repeats."""
        return next(step for step in self.ancestry(loop) if not isinstance(step, cst.CompFor))

    def builtin(self, node: cst.CSTNode | None) -> str | None:
        """The name that `node` calls, unless the function has given it another meaning."""
        name = path(node.func) if isinstance(node, cst.Call) else None
        return None if name in self._bound else name

    def kind(self, node: cst.BaseExpression) -> str | None:
        expression = ast.parse(f"({code(node)}\n)", mode="eval").body
        return surroundings.kind_of(expression, self.surroundings.kinds)

    def fresh(self, name: str) -> str:
        """`name`, or one like it that the function does not use."""
        taken = {node.value for node in self.all(cst.Name) if self._variable(node)}
        taken |= {*self._bound, *dir(builtins), *keyword.kwlist}
        return next(n for n in (name, *(f"{name}_{i}" for i in range(2, 999))) if n not in taken)

    def uses(self, name: str) -> list[cst.Name]:
        return [n for n in self.all(cst.Name) if n.value == name and self._variable(n)]

    def _variable(self, name: cst.Name) -> bool:
        parent = self.parent[name]
        return name is not getattr(parent, "attr", None) and name is not getattr(
            parent, "keyword", None
        )

    def reads(self, node: cst.CSTNode) -> set[str]:
        """The paths that `node` reads, less those that its own comprehensions and lambdas bind."""
        own = {c.path for c in self.changes(within=node) if c.rebinds}
        found = set()
        for name in walk(node):
            if isinstance(name, cst.Name) and self._variable(name) and name.value not in own:
                whole: cst.CSTNode = name
                while isinstance(self.parent[whole], cst.Attribute):
                    whole = self.parent[whole]
                found.add(path(whole) or name.value)
        return found

    def changes(self, *paths: str, within: cst.CSTNode | None = None) -> list[Change]:
        """What may change these paths (or any, with none given)."""
        return [
            change
            for change in self._changes
            if (not paths or any(_overlap(change.path, other) for other in paths))
            and (within is None or self.inside(change.node, within))
        ]

    def steady(self, node: cst.CSTNode, loop: Loop) -> bool:
        """Whether `node` has the same value on each turn of `loop`."""
        return self.pure(node) and self.unchanged(self.reads(node), loop, aside=node)

    def unchanged(self, paths: set[str], loop: Loop, aside: cst.CSTNode) -> bool:
        changes = self.changes(*paths, within=self.extent(loop)) if paths else []
        return all(self.inside(change.node, aside) for change in changes)

    def pure(self, node: cst.CSTNode) -> bool:
        return not any(
            isinstance(inner, cst.Await | cst.Yield | cst.NamedExpr)
            or (isinstance(inner, cst.Call) and not self._pure_call(inner))
            for inner in walk(node)
        )

    def _pure_call(self, call: cst.Call) -> bool:
        name = self.builtin(call) or ""
        if name in PURE_FUNCTIONS or self.surroundings.only_reads(name):
            return True
        return isinstance(call.func, cst.Attribute) and call.func.attr.value in PURE_METHODS

    def steady_loop(self, node: cst.CSTNode, value: cst.CSTNode) -> Loop | None:
        """The outermost loop around `node` throughout which `value` stays the same."""
        found = None
        for loop in self.loops(node):
            if not self.steady(value, loop):
                break
            found = loop
        return found

    def before(self, loop: Loop) -> cst.CSTNode | None:
        """The statement above which work for `loop` can be done, if its names exist there."""
        statement = self.statement(loop)
        outer = self.loops(self.extent(loop))
        is_within = statement is self.node or (outer and self.inside(outer[0], statement))
        return None if is_within else statement

    def definition(self, node: cst.CSTNode) -> Definition | None:
        """None unless `node` is a local name that is assigned exactly once."""
        if not isinstance(node, cst.Name):
            return None
        bindings = [c.node for c in self._changes if c.rebinds and c.path == node.value]
        parts = assignment(bindings[0]) if len(bindings) == 1 else None
        if parts and path(parts.target) == node.value:
            return Definition(bindings[0], parts.value)
        return None

    def sole_use(self, value: cst.CSTNode) -> tuple[cst.CSTNode, cst.CSTNode | None]:
        """Where `value` is used, looking through a name that only the next statement reads, once.

        Also returns the line that assigns that name, which a rewrite can then drop.
        """
        parts = assignment(self.parent[value])
        uses = self.uses(code(parts.target)) if parts and self.definition(parts.target) else []
        line = self.statement(value)
        if len(uses) == 2 and is_lone_statement(line):
            _, use = uses
            is_next = self.previous(self.statement(use)) is line
            if is_next and self.loops(use) == self.loops(value):
                return use, line
        return value, None

    @cached_property
    def _bound(self) -> set[str]:
        return {change.path for change in self._bindings if change.rebinds}

    @cached_property
    def _bindings(self) -> list[Change]:
        targets: list[tuple[cst.CSTNode, cst.CSTNode]] = []
        for part in self.all(cst.AssignTarget):
            targets.append((part.target, self.parent[part]))
        for kind in (cst.AnnAssign, cst.AugAssign, cst.For, cst.CompFor, cst.NamedExpr, cst.Del):
            targets += [(node.target, node) for node in self.all(kind)]  # type: ignore[attr-defined]
        for kind in (cst.Param, cst.AsName, cst.MatchAs):  # type: ignore[assignment]
            targets += [(node.name, node) for node in self.all(kind)]  # type: ignore[attr-defined]
        return [
            Change(name, node, rebinds=path(one) is not None)
            for target, node in targets
            for one in assigned(target)
            if (name := base_path(one))
        ]

    @cached_property
    def _changes(self) -> list[Change]:
        found = list(self._bindings)
        for call in self.all(cst.Call):
            if self._pure_call(call):
                continue
            touched = [argument.value for argument in call.args if path(argument.value)]
            if isinstance(call.func, cst.Attribute):
                touched = [call.func.value, *([] if call.func.attr.value in MUTATORS else touched)]
            for value in touched:
                name = base_path(value)
                if name and self.surroundings.kinds.get(name) not in ("str", "number", "tuple"):
                    found.append(Change(name, call, rebinds=False))
        return found


def _overlap(one: str, other: str) -> bool:
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _brief(loop: Loop) -> bool:
    """Whether the loop runs over a few values that are written out."""
    return isinstance(loop, cst.For | cst.CompFor) and isinstance(loop.iter, cst.Tuple | cst.List)
