"""Where probes go, and which of them some input must reach before a patch can be trusted."""

import ast
import builtins
import copy
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from coderefine.judge.criteria import Unreached
from coderefine.judge.scope import Scope
from coderefine.source import names
from coderefine.source.patch import Edit
from coderefine.source.target import Target
from coderefine.wire import messages
from coderefine.wire.messages import Probe, Span

ORIGINAL, PATCHED = "original", "patched"
_BLOCKS = ("body", "orelse", "finalbody")
_GUARDS = (ast.If, ast.match_case)
_UNLIKE_LISTS = (
    *("GeneratorExp", "map", "filter", "zip", "iter", "reversed", "chain", "islice"),
    *("SetComp", "Set", "set", "frozenset", "deque"),
)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp)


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
    if _is_suppressing(node):
        yield Place(function, node, messages.CAUGHT)
    yield from (Place(function, x, messages.EXPRESSION, True, node) for x in _arms(node))
    for name in () if isinstance(node, ast.expr) else _BLOCKS:
        block = [each for each in getattr(node, name, ()) if not names.is_text(each)]
        for at, statement in enumerate(block):
            yield Place(function, statement, messages.STATEMENT, not at, node)


def _is_suppressing(node: ast.AST) -> bool:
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
    return [node.elt] if isinstance(node, _COMPREHENSIONS) else []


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
            for block in (getattr(place.parent, name, ()) for name in _BLOCKS):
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


def _heading(node: ast.AST) -> object:
    """A statement without the blocks under it; any other node whole."""
    if isinstance(node, ast.expr):
        return names.shape(node)
    bare = copy.copy(node)
    for name in (*_BLOCKS, "handlers", "cases"):
        if hasattr(bare, name):
            setattr(bare, name, [])
    return names.shape(bare)


def _site(place: Place) -> object:
    """A statement and what it stands under, since the same one may stand in several places."""
    assert place.parent
    return _heading(place.parent), _is_in_body(place), _heading(place.node)


def _is_in_body(place: Place) -> bool:
    return place.node in getattr(place.parent, "body", ())


def _handlers(node: ast.AST) -> Sequence[ast.AST]:
    return [node] if _is_suppressing(node) else getattr(node, "handlers", ())


def _handled(node: ast.AST) -> list[object]:
    """Each of its handlers, with the first statement that it guards."""
    return [(_heading(x), _heading(next(iter(node.body)))) for x in _handlers(node)]  # type: ignore[attr-defined]


def _recast(old: ast.AST, new: ast.AST) -> set[str]:
    """The local variables that now hold something lazy, or without order or indexes."""

    def makers(function: ast.AST) -> set[tuple[str, str]]:
        assigning = (x for x in ast.walk(function) if isinstance(x, ast.Assign | ast.AnnAssign))
        return {(name, _maker(x.value)) for x in assigning if x.value for name in names.bound(x)}

    was = makers(old)
    return {x for x, maker in makers(new) - was if maker in _UNLIKE_LISTS} & {x for x, _ in was}


def _maker(value: ast.expr) -> str:
    return (
        ast.unparse(value.func) if isinstance(value, ast.Call) else type(value).__name__
    ).rpartition(".")[-1]


def _is_renaming(edit: Edit) -> bool:
    """Whether only the names of its local variables changed."""

    def anonymous(function: Target) -> object:
        node = copy.deepcopy(function.node)
        every = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        shared = {x for each in ast.walk(node) if isinstance(each, ast.Global) for x in each.names}
        given = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        local = names.bound(*node.body) - shared - given
        numbers: dict[str, int] = {}
        for name in (each for each in every if each.id in local):
            name.id = str(numbers.setdefault(name.id, len(numbers)))
        return names.shape(node)

    return bool(edit.old and edit.new and anonymous(edit.old) == anonymous(edit.new))


class Requirements:
    """The changed lines and branches, the places of cuts, and the removed handlers."""

    def __init__(self, scope: Scope, old: Probes, new: Probes) -> None:
        self._scope, self._old, self._new = scope, old, new
        excused = {x for edit in scope.edits if _is_renaming(edit) for x in edit if x}
        excused |= {edit.either for edit in scope.edits if self._is_unused(edit)}
        before, after = (self._code_of(each, excused) for each in (old, new))
        self._old_shapes, self._new_shapes = (self._shapes(each) for each in (old, new))
        self._old_sites, self._new_sites = (self._sites(each) for each in (old, new))
        self._recast = {
            x.new: _recast(x.old.node, x.new.node) for x in scope.edits if x.old and x.new
        }
        self.new = {at for at, place in after if self._is_new(place) or self._uses_recast(place)}
        self.old = {at for at, place in before if self._is_cut(place)}
        self.old |= self._dropped_handlers(excused)
        # Only a decorator or a default may have changed, or the order of statements.
        edited = (
            {x.new for x in scope.edits if x.old}
            - excused
            - {new.places[at].function for at in self.new}
        )
        self.new |= {at for at, x in enumerate(new.places) if x.function in edited and x.is_entry}

    @cached_property
    def ways(self) -> dict[Goal, frozenset[int]]:
        """For each place that must be reached, the probes on the way there."""
        sides = ((ORIGINAL, self._old, self.old), (PATCHED, self._new, self.new))
        return {Goal(side, at): x.way_to(at) for side, x, wanted in sides for at in sorted(wanted)}

    @property
    def aimed(self) -> set[int]:
        """The patch's comparisons that are changed code, or decide whether some runs."""
        deciding = {each for at in self.new for each in self._new.around(at)}
        compared = (at for at, x in enumerate(self._new.places) if x.kind == messages.COMPARE)
        return {at for at in compared if deciding.intersection(self._new.around(at)[:1])}

    def missed(self, old: Collection[int], new: Collection[int]) -> list[Goal]:
        return [x for x in self.ways if x.probe not in (old if x.side == ORIGINAL else new)]

    @staticmethod
    def _code_of(probes: Probes, excused: Collection[Target]) -> list[tuple[int, Place]]:
        kinds = (messages.STATEMENT, messages.EXPRESSION)
        numbered = enumerate(probes.places)
        return [(at, x) for at, x in numbered if x.kind in kinds and x.function not in excused]

    @staticmethod
    def _shapes(probes: Probes) -> Counter[object]:
        wanted = (
            ast.stmt,
            ast.ExceptHandler,
            ast.match_case,
            ast.BoolOp,
            ast.IfExp,
            ast.DictComp,
            *_COMPREHENSIONS,
        )
        functions = {id(x.function.node): x.function.node for x in probes.places if x.is_branch}
        nodes = (each for node in functions.values() for each in ast.walk(node))
        return Counter(_heading(each) for each in nodes if isinstance(each, wanted))

    @staticmethod
    def _sites(probes: Probes) -> set[object]:
        return {_site(each) for each in probes.places if each.kind == messages.STATEMENT}

    def _is_unused(self, edit: Edit) -> bool:
        """A function that was added or removed, and that nothing else could call."""
        function = edit.either
        name = function.node.name
        if (edit.old and edit.new) or name.startswith("__") or function.node.decorator_list:
            return False
        others = [x.new for x in self._scope.edits if x.new and x.new is not function]
        mentioned = any(name in names.used(x.node) | names.attributes(x.node) for x in others)
        mentioned = mentioned or any(name in names.used(*x.added) for x in self._scope.changes)
        # A base class, or a `getattr`, may call a method by a name that it puts together.
        is_dispatched = any(x.bases or "getattr" in names.used(x) for x in function.classes)
        return not (
            mentioned or is_dispatched or (edit.new and any(self._scope.modules.mentioning([name])))
        )

    def _is_new(self, place: Place) -> bool:
        """The original's own code, kept as it was, need not be reached."""
        assert place.parent
        has_new_parent = _heading(place.parent) not in self._old_shapes
        if place.kind == messages.EXPRESSION:
            return has_new_parent
        # A changed condition that was never true has not been tested, though its line ran.
        is_guarded = isinstance(place.parent, _GUARDS) and place.node in place.parent.body[:1]
        heading = _heading(place.node)
        if heading not in self._old_shapes or (is_guarded and has_new_parent):
            return True
        # An old statement is new code where it is one more, or where an old condition now runs it.
        is_one_more = self._new_shapes[heading] > self._old_shapes[heading]
        is_decided = isinstance(place.parent, (*_GUARDS, ast.ExceptHandler)) and _is_in_body(place)
        is_misplaced = is_one_more or (is_decided and not has_new_parent)
        return is_misplaced and _site(place) not in self._old_sites

    def _uses_recast(self, place: Place) -> bool:
        """An old statement is new code too where it is handed another kind of collection."""
        recast = self._recast.get(place.function)
        is_simple = place.kind == messages.STATEMENT and not hasattr(place.node, "body")
        return bool(recast and is_simple and recast & names.used(place.node))

    def _dropped_handlers(self, excused: Collection[Target]) -> set[int]:
        """A `suppress` that is gone; and a handler, though there is still one like it elsewhere."""
        guarded = {x for each in self._new.places for x in _handled(each.node)}
        dropped: set[ast.AST] = set()
        for node in (x.node for x in self._old.places if x.function not in excused):
            for handler, handled in zip(_handlers(node), _handled(node), strict=True):
                is_one_fewer = (
                    self._new_shapes[_heading(handler)] < self._old_shapes[_heading(handler)]
                )
                dropped.update([handler] * (is_one_fewer and handled not in guarded))
        return {
            at
            for at, x in enumerate(self._old.places)
            if (
                x.node in dropped
                if x.kind == messages.CAUGHT
                else x.is_branch and x.parent in dropped and isinstance(x.parent, ast.ExceptHandler)
            )
        }

    def _is_cut(self, place: Place) -> bool:
        assert place.parent
        if place.kind != messages.STATEMENT:
            is_choice = isinstance(place.parent, ast.IfExp)
            return is_choice and _heading(place.parent) not in self._new_shapes
        is_handler = isinstance(place.parent, ast.ExceptHandler) and place.is_branch
        if is_handler and _heading(place.parent) not in self._new_shapes:
            return True
        heading = _heading(place.node)
        stays = (
            isinstance(place.parent, names.Function) or _heading(place.parent) in self._new_shapes
        )
        # A guard that was dropped may be all that some caller relies on.
        is_guard = isinstance(place.parent, _GUARDS) and place.is_branch
        if heading not in self._new_shapes:
            return stays or is_guard
        is_one_fewer = self._new_shapes[heading] < self._old_shapes[heading]
        return stays and is_one_fewer and _site(place) not in self._new_sites

    def unreached(self, old: Collection[int], new: Collection[int]) -> list[Unreached]:
        found = [self._new.places[at].unreached for at in sorted(self.new.difference(new))]
        found += [self._old.places[at].unreached for at in sorted(self.old.difference(old))]
        entered = self._old.functions(old)
        for users in self._scope.users.values():
            if users and entered.isdisjoint(each.id for each in users):
                first, *_ = users
                found.append(Place(first, first.node, messages.ENTRY).unreached)
        return found
