"""What the inputs that agreed add up to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from coderefine.judge import criteria
from coderefine.judge.behaviour.compare import Lead, moments_of
from coderefine.judge.coverage import ORIGINAL, PATCHED
from coderefine.judge.inputs.trials import Origin, Source, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.wire import observation
from coderefine.wire.observation import BlindSpot, Observation, Read

_MAX_LEAD_TRIALS = 30
_IMPORT = Source("import")


@dataclass
class Share:
    """Of one function's calls, or one script's variations."""

    inputs: set[str] = field(default_factory=set)
    reached: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    blind_spots: set[tuple[str, BlindSpot]] = field(default_factory=set)
    disagrees: bool = False  # only a private one may, and then it counts for nothing
    disagrees_on_real: bool = False  # on a call that its callers do make


@dataclass
class Trace:
    """Of one lead."""

    trials: list[Trial] = field(default_factory=list)  # that show it
    called: set[str] = field(default_factory=set)  # names that those went on to call
    reached: set[int] = field(default_factory=set)  # the original's probes, in those


class Tally:
    def __init__(self) -> None:
        self.shares: dict[Source, Share] = defaultdict(Share)
        self.leads: dict[Lead, Trace] = defaultdict(Trace)
        self.patched: dict[str, Observation] = {}  # by trial, of those that may be timed
        self.has_returned = False
        self.met: Counter[int] = Counter()  # of the patch's comparisons: how often the sides met
        self.unasked: set[str] = set()  # what the original asks a server for, and the patch not

    def add(
        self, trial: Trial, original: Seen, patched: Observation, leads: Iterable[Lead]
    ) -> None:
        share = self.shares[trial.source]
        sides = {ORIGINAL: original.observation, PATCHED: patched}
        spots = {(side, x) for side, seen in sides.items() for x in _spots(trial, original, seen)}
        if trial.origin is not Origin.REAL and any(
            x.why == observation.TOO_LARGE for _, x in spots
        ):
            return  # made up too large to see whole, so it counts for nothing
        share.blind_spots |= spots
        share.reached[PATCHED].update(patched.reached)
        share.reached[ORIGINAL].update(original.reached)
        for each in patched.approaches:
            self.met[each.probe] += not each.distance
        if original.touched or any(each.touched for each in (*patched.moments, *patched.ending)):
            share.inputs.add(trial.key.rstrip("?"))
            self.has_returned |= original.has_returned
        if trial.origin is not Origin.MADE:
            self.patched[trial.key] = patched._replace(moments=(), ending=())
        if original.is_whole:
            self.unasked.update(_from_memory(original.observation.reads, patched.reads))
        for lead in leads if trial.source.is_public else ():
            self._follow(self.leads[lead], trial, original, patched)

    def add_import(self, side: str, reached: Iterable[int]) -> None:
        self.shares[_IMPORT].reached[side].update(reached)

    def start_over(self) -> None:
        """With only what the imports reached."""
        imported = self.shares[_IMPORT]
        vars(self).update(vars(Tally()))
        self.shares[_IMPORT] = imported

    def all_leads(self) -> list[str]:
        """In private state; and the private functions that answer otherwise."""
        differing = (source.id for source, share in self.shares.items() if share.disagrees)
        return [*sorted(map(str, self.leads)), *differing]

    @staticmethod
    def _follow(trace: Trace, trial: Trial, original: Seen, patched: Observation) -> None:
        if len(trace.trials) < _MAX_LEAD_TRIALS:
            trace.trials.append(trial)
        trace.reached.update(original.reached)
        for step, old, new in zip(trial.steps, original.moments, patched.moments, strict=False):
            if new.raised and not old.raised:  # it was excused, and nothing after it was compared
                break
            trace.called.update(_CALLED.findall(step.text))
            for pattern, name in _OPERATORS.items():
                trace.called.update([name] * bool(re.search(pattern, step.text)))

    def _counted(self) -> list[Share]:
        return [each for each in self.shares.values() if not each.disagrees]

    def reached(self, side: str) -> Counter[int]:
        return sum((each.reached[side] for each in self._counted()), Counter())

    def inputs(self, *, scenarios: bool | None = None) -> int:
        shares = self.shares.items()
        wanted = (x for source, x in shares if scenarios in (None, source.is_scenario))
        return sum(len(each.inputs) for each in wanted if not each.disagrees)

    def blind_spots(self) -> list[BlindSpot]:
        reached = {side: self.reached(side) for side in (ORIGINAL, PATCHED)}
        public = (x for source, x in self.shares.items() if source.is_public)
        found = {
            spot
            for share in public
            for side, spot in share.blind_spots
            if criteria.is_blinding(spot, closure_calls=reached[side][spot.probe])
        }
        return sorted(found)


_CALLED = re.compile(r"(?<=\.)\w+|\w+(?=\()")
_OPERATORS = {
    r"= .*\w\[": "__getitem__",
    r"\] = ": "__setitem__",
    r"^del .*\]": "__delitem__",
    r" in \w": "__contains__",
    r" == ": "__eq__",
    r"= \w+\(": "__call__",
}


def _from_memory(original: Iterable[Read], patched: Sequence[Read]) -> Iterator[str]:
    """What the patch may be answering from an earlier reply. It is free to ask in another way."""
    for read in sorted(set(original).difference(patched)):
        is_silent = all(each.step != read.step for each in patched)
        if is_silent or any(x.target == read.target and x.step < read.step for x in patched):
            yield read.target


def _spots(trial: Trial, original: Seen, seen: Observation) -> Iterable[BlindSpot]:
    """Those where the patch could have acted: in what a step that ran it had in its hands."""
    for at, moment in enumerate(moments_of(seen, original.steps, whole=original.is_whole)):
        is_step = at < original.steps
        variables = {x.name for x in moment.facts if x.kind == observation.VARIABLE}
        idle = variables - trial.steps[at].names if is_step else set()
        is_acting = moment.touched or (not is_step and bool(original.touched))
        for spot in moment.blind_spots if is_acting else ():
            if spot.fact not in idle and (moment.touched or spot.why != observation.OPAQUE):
                yield spot
