"""Where probes go, which tell what code an input reached."""

import ast
import builtins
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from coderefine.judge.criteria import Unreached
from coderefine.source import names
from coderefine.source.target import Target
from coderefine.wire import messages
from coderefine.wire.messages import Probe, Span

ORIGINAL, PATCHED = "original", "patched"
BLOCKS = ("body", "orelse", "finalbody")
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp)


class Goal(NamedTuple):
    """A probe in one of the trees."""

    side: str
    probe: int


@dataclass(frozen=True)
class Place:
    function: Target
    node: ast.AST
    kind: str
    is_branch: bool = False
    parent: ast.AST | None = None  # the statement, handler or expression that decides if it runs

    @property
    def is_entry(self) -> bool:
        return self.node is self.function.node

    @property
    def unreached(self) -> Unreached:
        line = Span.of(self.node).line
        file = self.function.file
        arm = ast.unparse(self.node) if self.kind == messages.EXPRESSION else ""
        return Unreached(file.path, line, file.lines[line - 1].strip(), arm, self.function.id)


def key_of(function: Target) -> str:
    """Under which its calls are recorded."""
    return f"{function.id}@{function.first_line}"


def places_in(function: Target) -> Iterator[Place]:
    yield Place(function, function.node, messages.ENTRY)
    pending: list[ast.AST] = [function.node]
    for node in pending:
        yield from _places_under(function, node)
        is_top = node is function.node
        children = function.node.body if is_top else ast.iter_child_nodes(node)
        pending += (each for each in children if _can_hold_probes(each, function))


def _can_hold_probes(node: ast.AST, function: Target) -> bool:
    """Versions of Python agree on places within an f-string only if it is plain, on one line."""
    if isinstance(node, ast.JoinedStr):
        return node.lineno == node.end_lineno and "\\" not in function.file.lines[node.lineno - 1]
    return not isinstance(node, ast.pattern)


def _places_under(function: Target, node: ast.AST) -> Iterator[Place]:
    if isinstance(node, names.Function | ast.Lambda) and node is not function.node:
        yield Place(function, node, messages.ENTRY)
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        yield Place(function, node, messages.COMPARE)
    if isinstance(node, ast.If) and not node.orelse:
        yield Place(function, node, messages.ELSE, is_branch=True)
    if is_suppressing(node):
        yield Place(function, node, messages.CAUGHT)
    yield from (Place(function, x, messages.EXPRESSION, True, node) for x in _arms(node))
    for name in () if isinstance(node, ast.expr) else BLOCKS:
        block = [each for each in getattr(node, name, ()) if not names.is_text(each)]
        for at, statement in enumerate(block):
            yield Place(function, statement, messages.STATEMENT, not at, node)


def is_suppressing(node: ast.AST) -> bool:
    managers = (x.context_expr for x in node.items) if isinstance(node, ast.With) else ()
    return any(ast.unparse(getattr(x, "func", x)).endswith("suppress") for x in managers)


def _arms(node: ast.AST) -> Sequence[ast.expr]:
    """The parts of an expression that may not run."""
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.BoolOp):
        return node.values[1:]
    if isinstance(node, ast.DictComp):
        return [node.value]
    return [node.elt] if isinstance(node, COMPREHENSIONS) else []


class Probes:
    """Those of one tree. A probe's number is its place's index."""

    def __init__(
        self,
        changed: Iterable[Target],
        entered: Iterable[Target] = (),
        lambdas: Iterable[tuple[Target, ast.Lambda]] = (),
    ) -> None:
        """Of `entered`, only the entry is probed. `lambdas` stand outside any function, and each
        goes by one of its file that uses it."""
        self.places = [place for function in changed for place in places_in(function)]
        known = {each.function for each in self.places}
        rest = (each for each in entered if each not in known)
        self.places += [Place(each, each.node, messages.ENTRY) for each in dict.fromkeys(rest)]
        self.places += [Place(x, y.body, messages.EXPRESSION, parent=y) for x, y in lambdas]

    def for_guest(
        self,
        touching: Collection[Target],
        subjects: Collection[Target],
        assume: Sequence[str],
        aimed: Collection[int] = (),
    ) -> tuple[Probe, ...]:
        def probe(number: int, place: Place) -> Probe:
            function = place.function
            is_subject = place.node is function.node and function in subjects
            records = key_of(function) * is_subject
            assumes = assumptions_for(function, assume) if is_subject else ()
            span, touches = Span.of(place.node), function in touching
            return Probe(
                function.file.path, span, place.kind, touches, records, assumes, number in aimed
            )

        return tuple(probe(*each) for each in enumerate(self.places))

    @cached_property
    def _numbers(self) -> dict[ast.AST, int]:
        kinds = (messages.STATEMENT, messages.EXPRESSION)
        return {x.node: at for at, x in enumerate(self.places) if x.kind in kinds}

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        functions = {x.function.node for x in self.places if x.is_branch}
        nodes = (node for function in functions for node in ast.walk(function))
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    def around(self, number: int) -> list[int]:
        """The statements and arms that hold that place, the innermost first."""
        nodes = [self.places[number].node]
        for node in nodes:
            nodes += [self._parents[node]] if node in self._parents else []
        return [self._numbers[each] for each in nodes if each in self._numbers]

    def way_to(self, number: int) -> frozenset[int]:
        """Those, and the statements that come before each in its block."""
        found = set(self.around(number))
        for place in [
            self.places[at] for at in found if isinstance(self.places[at].node, ast.stmt)
        ]:
            for block in (getattr(place.parent, name, ()) for name in BLOCKS):
                earlier = block[: block.index(place.node)] if place.node in block else ()
                found.update(self._numbers[each] for each in earlier if each in self._numbers)
        return frozenset(found)

    def branches(self, reached: Collection[int]) -> tuple[int, int]:
        branches = [at for at, place in enumerate(self.places) if place.is_branch]
        return sum(at in reached for at in branches), len(branches)

    def functions(self, reached: Iterable[int]) -> set[str]:
        return {self.places[at].function.id for at in reached if 0 <= at < len(self.places)}


def assumptions_for(function: Target, assume: Sequence[str]) -> tuple[str, ...]:
    """Those that name one of its parameters, and nothing else but what its module has."""
    parameters = {each.arg for each in names.parameters(function.node)}
    known = parameters | names.bound(*function.file.tree.body)

    def fits(text: str) -> bool:
        tree = ast.parse(text.strip(), mode="eval")
        stored = {
            x.id for x in ast.walk(tree) if isinstance(x, ast.Name) and type(x.ctx) is ast.Store
        }
        used = names.used(tree) - stored - {x.arg for x in ast.walk(tree) if isinstance(x, ast.arg)}
        return bool(used & parameters) and used <= known | set(vars(builtins))

    return tuple(filter(fits, assume))
