"""The rules of "behaves the same", applied to what the two trees did on one input."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from coderefine.guest.effects.kinds import BY_KIND
from coderefine.guest.effects.variables import Globals
from coderefine.guest.values import kind_for
from coderefine.guest.values.kind import short
from coderefine.judge.behaviour.orders import Place, item_names
from coderefine.judge.inputs.views import parsed
from coderefine.wire import observation
from coderefine.wire.observation import Fact, Moment, Observation, Raised
from coderefine.wire.values import REF, Node, Value, dumps, nodes_in, tag_of

_NUMBERS = ("int", "float", "bool")
_ORDERED = ("list", "tuple", "dict", "deque", "iterator")
_TYPE_IN_DETAIL = ("dict", "object", "array", "frame", "series")
_NAMESPACES = ("types:SimpleNamespace", "argparse:Namespace")  # whose names are their data
RAISED = "raised"  # stands for a fact's kind, where the difference is in what a step raised


class Quality(Enum):
    VALUE = "value"
    TYPE = "type"
    NAMESAKE = "namesake"  # another class or function, of the same name
    ORDER = "order"
    SHARING = "sharing"
    MESSAGE = "message"
    OUTCOME = "outcome"  # one raised, and the other did not


class Trail(NamedTuple):
    """The way from a fact to a part of it: each node on the way, and which child came next."""

    fact: Fact
    parent: "Trail | None" = None
    node: Node | None = None
    at: int = 0

    def into(self, node: Node, at: int) -> "Trail":
        return Trail(self.fact, self, node, at)


@dataclass(frozen=True)
class Difference:
    moment: int  # a step's number; or, past the last, one of the ending
    trail: Trail
    quality: Quality
    original: Value = None  # the parts at the end of the trail
    patched: Value = None
    waiver: str | None = None
    twin: Trail | None = None  # where one tree has the same object again

    @property
    def fact(self) -> Fact:
        return self.trail.fact


class Lead(NamedTuple):
    owner: str  # "module:Class", or "module:"
    name: str

    @property
    def attribute(self) -> str:
        """A global's name may be that of a class's own attribute: "Cart._rates"."""
        return self.name.rpartition(".")[-1]

    def __str__(self) -> str:
        return f"{short(self.owner) or self.owner.rstrip(':')}.{self.name}"


@dataclass
class Rules:
    tolerance: float = 0.0
    scale: float = 0.0  # the size of the input's floats, for judging rounding
    is_public: Callable[[str], bool] = lambda name: True  # of a global, as "module:name"
    are_namesakes: Callable[[str, str], bool] = lambda old, new: False
    leads: set[Lead] = field(default_factory=set)  # gathered while comparing
    free: Collection[Place] = ()  # where the original's own order is left to chance
    is_fake: Callable[[str], bool] = lambda name: False  # of a class: whether a test defines it


def moments_of(seen: Observation, steps: int, *, whole: bool) -> tuple[Moment, ...]:
    return (*seen.moments[:steps], *(seen.ending if whole else ()))


def differences(
    original: tuple[Moment, ...], patched: tuple[Moment, ...], rules: Rules
) -> Iterator[Difference]:
    for at, (old, new) in enumerate(zip(original, patched, strict=False)):
        if old.raised != new.raised or old.facts != new.facts:
            yield from _Moment(at, old, new, rules).differences()


def are_alike(old: str, new: str, rules: Rules) -> bool:
    """Of two views that were taken by themselves. Unequal texts may differ only in leads."""
    views = [(Fact("", "", ""), parsed(old), parsed(new))]
    return not any(_Views(0, views, rules).differences())


def hidden_leads(original: Observation, patched: Observation) -> set[Lead]:
    old, new = (
        {Lead(x.owner, x.name): x.digest for x in each.hidden} for each in (original, patched)
    )
    return {lead for lead in old.keys() | new.keys() if old.get(lead) != new.get(lead)}


def key_of(fact: Fact) -> tuple[str, str]:
    """A global that moved to another module is still the same one."""
    return fact.kind, short(fact.name) if fact.kind == Globals.kind else fact.name


class _Moment:
    def __init__(self, at: int, old: Moment, new: Moment, rules: Rules) -> None:
        self._at, self._old, self._new, self._rules = at, old, new, rules

    def differences(self) -> Iterator[Difference]:
        old, new = self._old.raised, self._new.raised
        trail = Trail(Fact(RAISED, "", ""))
        if not (old and new) and (old or new):
            yield Difference(self._at, trail, Quality.OUTCOME)
            return
        if old and new:
            yield from self._of_errors(old, new, trail)
        ones, others = ({key_of(x): x for x in each.facts} for each in (self._old, self._new))
        kinds = [observation.VARIABLE, *[observation.ERROR] * bool(old and old.on_purpose)]
        shared = [(x, others[key]) for key, x in ones.items() if key in others and x.kind in kinds]
        yield from self._of_variables(shared)
        for key, fact in {**others, **ones}.items():
            if fact.kind in BY_KIND:
                yield from self._of_effect(fact, ones.get(key), others.get(key))

    def _of_errors(self, old: Raised, new: Raised, trail: Trail) -> Iterator[Difference]:
        if old.name != new.name:
            yield Difference(self._at, trail, Quality.TYPE)
        elif self._rules.are_namesakes(old.type, new.type) or old.bases != new.bases:
            yield Difference(self._at, trail, Quality.NAMESAKE, old.lineage, new.lineage)
        elif old.on_purpose and (old.message, old.cause) != (new.message, new.cause):
            yield Difference(self._at, trail, Quality.MESSAGE, waiver="messages")

    def _of_variables(self, pairs: list[tuple[Fact, Fact]]) -> Iterator[Difference]:
        if any(old.view != new.view for old, new in pairs):
            views = [(old, parsed(old.view), parsed(new.view)) for old, new in pairs]
            yield from _Views(self._at, views, self._rules).differences()

    def _of_effect(self, fact: Fact, old: Fact | None, new: Fact | None) -> Iterator[Difference]:
        if old and new and old.view == new.view:
            return
        if fact.kind == Globals.kind and not self._rules.is_public(fact.name):
            module, _, name = fact.name.partition(":")
            self._rules.leads.add(Lead(f"{module}:", name))
            return
        one, other = (parsed(each.view) if each else None for each in (old, new))
        excuse = BY_KIND[fact.kind].excuse(one, other, raised=bool(self._old.raised))
        if excuse is None and old and new:
            yield from _Views(self._at, [(fact, one, other)], self._rules).differences()
        else:
            for waiver in _waivers_in(excuse):
                yield Difference(self._at, Trail(fact), Quality.VALUE, one, other, waiver)


def _waivers_in(excuse: str | None) -> Sequence[str | None]:
    return [None] if excuse is None else excuse.split()


_Task = tuple[Trail, Value, Value]


class _Views:
    """Walks two groups of views side by side, without recursion: a chain may be any length."""

    def __init__(self, at: int, views: list[tuple[Fact, Value, Value]], rules: Rules) -> None:
        self._at, self._rules = at, rules
        self._pending: list[_Task] = [(Trail(fact), old, new) for fact, old, new in views[::-1]]
        self._old_labels = {x.label: x for _, old, _ in views for x in nodes_in(old) if x.label}
        self._new_labels = {x.label: x for _, _, new in views for x in nodes_in(new) if x.label}
        # Each mutable object must have exactly one counterpart, or the sharing differs.
        self._forth: dict[int, tuple[Node, Trail]] = {}
        self._back: dict[int, Trail] = {}

    def differences(self) -> Iterator[Difference]:
        while self._pending:
            trail, old, new = self._pending.pop()
            old, new = _resolved(old, self._old_labels), _resolved(new, self._new_labels)
            is_scalar = (
                type(old) is not Node or type(new) is not Node or "scalar" in (old.tag, new.tag)
            )
            found = self._of_scalars(old, new) if is_scalar else self._of_nodes(trail, old, new)
            if type(old) is type(new) is str and _is_wording(trail):
                found = (each._replace(waiver="messages") for each in found)
            for quality, waiver, twin in found:
                yield Difference(self._at, trail, quality, old, new, waiver, twin)

    def _of_nodes(self, trail: Trail, old: Node, new: Node) -> Iterator["_Found"]:
        if id(old) in self._forth or id(new) in self._back:
            counterpart, twin = self._forth.get(id(old)) or (None, self._back[id(new)])
            yield from [_Found(Quality.SHARING, twin=twin)] * (counterpart is not new)
            return
        self._forth[id(old)], self._back[id(new)] = (new, trail), trail
        if _is_closure(old, new):
            return  # a blind spot, until it is called
        kind = kind_for(old)
        if old.tag == new.tag and kind.is_compared_whole(old, new):
            excuse = kind.excuse(old, new, self._are_alike)
            yield from (_Found(Quality.VALUE, each) for each in _waivers_in(excuse))
        elif old.tag != new.tag or dumps(kind.identity(old)) != dumps(kind.identity(new)):
            is_type = old.tag != new.tag or old.tag in _TYPE_IN_DETAIL
            yield _Found(Quality.TYPE if is_type else Quality.VALUE)
        elif old.detail != new.detail and self._rules.are_namesakes(
            str(old.detail), str(new.detail)
        ):
            yield _Found(Quality.NAMESAKE)
        elif old.names or new.names:
            yield from self._of_fields(trail, old, new)
        elif len(old.children) != len(new.children):
            yield _Found(Quality.VALUE)
        elif aligned := self._aligned(trail, old, new):
            self._descend(trail, old, aligned)
        elif _is_reordered(old, new):
            # A test's own stand-in for a collaborator may keep a list of its calls.
            is_log = (
                trail.node and trail.node.tag == "object" and self._rules.is_fake(trail.node.detail)
            )
            yield _Found(Quality.ORDER, "concurrency" if is_log else None)
        else:
            self._descend(trail, old, list(new.children))

    def _aligned(self, trail: Trail, old: Node, new: Node) -> list[Value]:
        """The new items in the old order, if the order means nothing there."""
        owner = trail.node
        if not (self._rules.free and owner and owner.names):
            return []
        if (owner.detail, owner.names[trail.at]) not in self._rules.free:
            return []
        wanted, items = item_names(old), dict(zip(item_names(new), new.children, strict=False))
        return [items[name] for name in wanted] if items.keys() == set(wanted) else []

    def _are_alike(self, old: str, new: str) -> bool:
        return are_alike(old, new, self._rules)

    def _of_fields(self, trail: Trail, old: Node, new: Node) -> Iterator["_Found"]:
        fields = new.fields
        is_data = old.detail in _NAMESPACES and len(fields) > len(old.names)
        if is_data or not fields.keys() >= set(old.names):
            yield _Found(Quality.VALUE)
            return
        # A patch may add names.
        self._rules.leads.update(
            Lead(str(new.detail), x) for x in fields.keys() - old.names if x.isidentifier()
        )
        self._descend(trail, old, [fields[name] for name in old.names])

    def _descend(self, trail: Trail, old: Node, counterparts: list[Value]) -> None:
        pairs = enumerate(zip(old.children, counterparts, strict=True))
        inner = [(trail.into(old, at), x, y) for at, (x, y) in pairs if not _is_same_scalar(x, y)]
        self._pending += reversed(inner)

    def _of_scalars(self, old: Value, new: Value) -> Iterator["_Found"]:
        first, second = _number(old), _number(new)
        if first is None or second is None:
            if dumps(old) != dumps(new):
                yield _Found(Quality.VALUE if tag_of(old) == tag_of(new) else Quality.TYPE)
            return
        is_same_type = _number_type(old) == _number_type(new)
        if not is_same_type:
            yield _Found(Quality.TYPE, "numeric-types")
        is_equal = _is_same_scalar(first, second) or (not is_same_type and first == second)
        if not is_equal:
            is_rounding = float in (type(first), type(second)) and self._is_close(first, second)
            yield _Found(Quality.VALUE, "rounding" if is_rounding else None)

    def _is_close(self, first: float, second: float) -> bool:
        """Rounding errors grow with the inputs, even where the answer itself is near zero."""
        tolerance = self._rules.tolerance
        try:
            return math.isclose(
                first, second, rel_tol=tolerance, abs_tol=tolerance * self._rules.scale
            )
        except OverflowError:
            return False


class _Found(NamedTuple):
    quality: Quality
    waiver: str | None = None
    twin: Trail | None = None


def _is_wording(trail: Trail) -> bool:
    """Whether it leads to one of the `args` or notes of an error that was raised."""
    above = trail.parent
    names = above.node.names if above and above.node else ()
    is_told = bool(above and names and names[above.at].endswith(("args", "__notes__")))
    return is_told and trail.fact.kind == observation.ERROR and not trail.fact.name


def _resolved(value: Value, labels: dict[int, Node]) -> Value:
    if type(value) is Node and value.tag == "deep":
        value = next(iter(value.children), None)
    return labels.get(value.detail, value) if type(value) is Node and value.tag == REF else value


def _is_closure(old: Node, new: Node) -> bool:
    are_functions = {old.tag, new.tag} <= {"function", "name"}
    if are_functions:
        return int in (type(old.detail), type(new.detail))
    # Such as an `itemgetter`.
    return old.tag == "function" and type(old.detail) is int and new.tag in ("reduced", "object")


def _is_same_scalar(one: Value, other: Value) -> bool:
    """Floats go by their text: -0.0 is not 0.0, and NaN is NaN."""
    if type(one) is not type(other) or type(one) is Node:
        return False
    return repr(one) == repr(other) if type(one) is float else bool(one == other)


def _number(view: Value) -> float | None:
    value = next(iter(view.children), None) if tag_of(view) == "scalar" else view
    return value if tag_of(value) in _NUMBERS else None


def _number_type(view: Value) -> str:
    return f"numpy {view.detail}" if tag_of(view) == "scalar" else tag_of(view)


def _is_reordered(old: Node, new: Node) -> bool:
    if old.tag not in _ORDERED or len(old.children) < 2:
        return False
    mine, theirs = (list(map(dumps, each.children)) for each in (old, new))
    return mine != theirs and sorted(mine) == sorted(theirs)
