"""Which probes some input must reach before a patch can be trusted."""

import ast
import copy
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from coderefine.judge.coverage import (
    BLOCKS,
    COMPREHENSIONS,
    ORIGINAL,
    PATCHED,
    Goal,
    Place,
    Probes,
    is_suppressing,
)
from coderefine.judge.criteria import Unreached
from coderefine.judge.scope import Scope
from coderefine.source import names
from coderefine.source.patch import Edit
from coderefine.source.target import Target
from coderefine.wire import messages

_GUARDS = (ast.If, ast.match_case)
_UNLIKE_LISTS = (
    *("GeneratorExp", "map", "filter", "zip", "iter", "reversed", "chain", "islice"),
    *("SetComp", "Set", "set", "frozenset", "deque"),
)


def _heading(node: ast.AST) -> object:
    return names.shape(_bare(node))


def _bare(node: ast.AST) -> ast.AST:
    """A statement without the blocks under it; any other node whole."""
    if isinstance(node, ast.expr):
        return node
    bare = copy.copy(node)
    for name in (*BLOCKS, "handlers", "cases"):
        if hasattr(bare, name):
            setattr(bare, name, [])
    return bare


def _site(place: Place) -> object:
    """A statement and what it stands under, since the same one may stand in several places."""
    assert place.parent
    return _heading(place.parent), _is_in_body(place), _heading(place.node)


def _is_in_body(place: Place) -> bool:
    return place.node in getattr(place.parent, "body", ())


def _handlers(node: ast.AST) -> Sequence[ast.AST]:
    return [node] if is_suppressing(node) else getattr(node, "handlers", ())


def _handled(node: ast.AST) -> list[object]:
    """Each of its handlers, with the first statement that it guards."""
    guarded = getattr(node, "body", [])
    return [(_heading(x), *map(_heading, guarded[:1])) for x in _handlers(node)]


def _recast(old: ast.AST, new: ast.AST) -> set[str]:
    """The local variables that now hold something lazy, or without order or indexes."""

    def makers(function: ast.AST) -> set[tuple[str, str]]:
        assigning = (x for x in ast.walk(function) if isinstance(x, ast.Assign | ast.AnnAssign))
        return {
            (name, "" if _is_unpacked(x) else _maker(x.value))
            for x in assigning
            if x.value
            for name in names.bound(x)
        }

    was = makers(old)
    return {x for x, maker in makers(new) - was if maker in _UNLIKE_LISTS} & {x for x, _ in was}


def _is_unpacked(node: ast.Assign | ast.AnnAssign) -> bool:
    """As in `a, b = zip(...)`, where the names hold its items."""
    return isinstance(node, ast.Assign) and all(isinstance(x, ast.Tuple) for x in node.targets)


def _maker(value: ast.expr) -> str:
    maker = ast.unparse(value.func) if isinstance(value, ast.Call) else type(value).__name__
    return maker.rpartition(".")[-1]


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
        self.old.update(self._dropped_handlers(excused))
        # Only a decorator or a default may have changed, or the order of statements.
        covered = excused | {new.places[at].function for at in self.new}
        edited = {x.new for x in scope.edits if x.old} - covered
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

    def hits(self, old: Counter[int], new: Counter[int], met: Counter[int]) -> dict[str, int]:
        """How many inputs reached each place, or met each comparison, in terms that another patch
        with the same line shares."""
        trees, counts = {ORIGINAL: self._old, PATCHED: self._new}, {ORIGINAL: old, PATCHED: new}
        found = {goal: counts[goal.side][goal.probe] for goal in self.ways}
        found |= {Goal(PATCHED, at): met[at] for at in sorted(self.aimed & met.keys())}
        named: dict[str, int] = {}
        for (side, at), count in found.items():
            place = trees[side].places[at]
            name = f"{side} {place.function.id} {place.kind} {ast.unparse(_bare(place.node))}"
            named[name] = min(count, named.get(name, count))
        return named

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
            *COMPREHENSIONS,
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

    def _dropped_handlers(self, excused: Collection[Target]) -> Iterator[int]:
        """A `suppress` that is gone; and a handler, though there is still one like it elsewhere."""
        guarded = {x for each in self._new.places for x in _handled(each.node)}
        fewer = self._old_shapes - self._new_shapes
        dropped = {
            handler
            for node in (x.node for x in self._old.places if x.function not in excused)
            for handler, handled in zip(_handlers(node), _handled(node), strict=True)
            if _heading(handler) in fewer and handled not in guarded
        }
        for at, place in enumerate(self._old.places):
            opens_handler = place.is_branch and isinstance(place.parent, ast.ExceptHandler)
            is_caught = place.kind == messages.CAUGHT and place.node in dropped
            if is_caught or (opens_handler and place.parent in dropped):
                yield at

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
