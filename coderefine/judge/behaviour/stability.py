"""Runs the original in other processes, to learn whether a difference is the patch's doing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from coderefine.judge.behaviour import compare, orders
from coderefine.judge.behaviour.compare import Difference
from coderefine.judge.behaviour.oracle import Oracle
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.inputs.views import Seen, parsed
from coderefine.wire.observation import Moment, Observation
from coderefine.wire.values import Value, dumps


class Cause(Enum):
    PATCH = auto()
    ORDER = auto()  # the original's own order changes with the hash seed, and no rule is broken
    CHANCE = auto()  # the original varies there in more than order
    FREE = auto()  # it showed a place whose order is left to chance, and must be compared again


@dataclass(eq=False)
class Found:
    """The differences on one input."""

    trial: Trial
    original: Seen
    patched: Observation
    differences: list[Difference]
    cause: Cause = Cause.PATCH
    others: list[Seen] = field(default_factory=list)  # the original, under other hash seeds

    @property
    def first(self) -> Difference:
        """One that no waiver could excuse comes before any that one could."""
        return min(self.differences, key=lambda each: each.waiver is not None)

    def moment(self, seen: Observation, difference: Difference) -> Moment | None:
        moments = compare.moments_of(seen, self.original.steps, whole=self.original.is_whole)
        return next(iter(moments[difference.moment :]), None)

    def view(self, seen: Observation, difference: Difference) -> Value:
        """Of the whole fact that differs."""
        moment = self.moment(seen, difference)
        if moment is None or difference.fact.kind == compare.RAISED:
            return moment and moment.raised and dumps(moment.raised)
        key = compare.key_of(difference.fact)
        return next((parsed(x.view) for x in moment.facts if compare.key_of(x) == key), None)


class Stability:
    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self.depends_on_seed = False
        self.free: set[orders.Place] = set()

    def settle(self, suspects: Sequence[Found]) -> None:
        """Gives each its cause, and keeps only the differences that are the patch's."""
        waiting, used = list(suspects), 1
        # More seeds can only excuse more, so only the inputs still in question go on.
        for count in (4 if self.depends_on_seed else 2, 8, 12, orders.SEEDS):
            seeds = range(used, count) if waiting else ()
            for again in self._oracle.again([each.trial for each in waiting], seeds):
                for each, seen in zip(waiting, again, strict=True):
                    each.others += filter(None, [seen])
            used = count
            waiting = [each for each in waiting if self._is_open(each)]

    def _is_open(self, found: Found) -> bool:
        facts = {(x.moment, compare.key_of(x.fact)): x for x in found.differences}
        if len(found.others) > 1 and self._learn_free(found, facts.values()):
            found.cause = Cause.FREE
            return False
        causes = {key: self._cause(found, each) for key, each in facts.items()}
        real = [
            x for x in found.differences if causes[x.moment, compare.key_of(x.fact)] is Cause.PATCH
        ]
        if real:
            found.differences = real
            return self.depends_on_seed
        found.cause = Cause.CHANCE if Cause.CHANCE in causes.values() else Cause.ORDER
        return False

    def _learn_free(self, found: Found, differences: Iterable[Difference]) -> bool:
        known = len(self.free)
        for each in differences:
            views = [found.view(x.observation, each) for x in (found.original, *found.others)]
            self.free.update(orders.free_places(views))
        return len(self.free) > known

    def _cause(self, found: Found, difference: Difference) -> Cause:
        originals = [found.view(x.observation, difference) for x in (found.original, *found.others)]
        if len(set(map(dumps, originals))) == 1:
            return Cause.PATCH
        is_explained = orders.is_explained(found.view(found.patched, difference), originals)
        self.depends_on_seed = self.depends_on_seed or is_explained is not None
        return {True: Cause.ORDER, False: Cause.PATCH, None: Cause.CHANCE}[is_explained]
