"""What is timed without a workload: real inputs and larger versions of them, by size."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from coderefine.guest.values import iterators
from coderefine.judge.behaviour.oracle import Oracle
from coderefine.judge.behaviour.scenario_search import scaled
from coderefine.judge.inputs.calls import LARGE, MEDIUM, SMALL, Caller
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.inputs.trials import RESULT, Origin, Role, Source, Step, Trial
from coderefine.judge.inputs.views import Seen

PASS_SECONDS = 0.05  # of the original; a class that would take longer is thinned
WORKLOAD_SECONDS = 0.3
TRACED_SECONDS = 0.004
MAX_SCENARIOS = 2
_BOUNDS = (30, 1000)  # of recorded calls' sizes
_EARLY = 0.1  # of the slowest recorded call's time for each item
_LAZY = (iterators.LAZY, iterators.ASYNC_LAZY, iterators.AWAITABLE)

_Way = tuple[Scaler, str]  # and a mode


@dataclass(frozen=True, eq=False)
class SizeClass:
    label: str
    trials: tuple[Trial, ...]
    size: int
    scaled: bool = False
    length: float = 0  # of scaled calls, on average: whole cycles overshoot `size`

    @property
    def source(self) -> Source:
        return next(iter(self.trials)).source


@dataclass(frozen=True)
class Pass:
    """One input, as it is timed."""

    trial: Trial
    untimed: int  # steps that only prepare; -1 if building its data is timed too
    calls: int


def pass_of(trial: Trial, seen: Seen) -> Pass:
    first, last = (min(seen.touched, default=0), max(seen.touched, default=0))
    steps = list(trial.steps[: last + 1] if trial.source.is_scenario else trial.steps)
    steps = [
        step
        for step in steps
        if step.role is not Role.USE or not re.search(r"next(__)?\(", step.text)
    ]
    # Lazy results, nested ones too, are used up inside the timer.
    parts = seen.parts(len(steps)) if seen.may_hold(_LAZY) else ()
    lazy = [each.place for each in parts if each.node.tag in _LAZY]
    if lazy:
        used = ", ".join(f"_use_up({place}, {trial.items})" for place in lazy)
        steps.append(Step(f"rest = [{used}]", Role.USE))
    if trial.source.is_scenario:
        target, _, _ = trial.steps[last].text.partition(" = ")
        steps += [Step(f"{RESULT} = {target}", Role.USE)] * target.isidentifier()
        return Pass(replace(trial, steps=tuple(steps)), first, 1)
    if not seen.observation.builds_changed:
        return Pass(replace(trial, steps=tuple(steps)), 0, 1)
    # An object's construction is timed with its use, so that an index built once pays for itself.
    uses = min(trial.size, MEDIUM) if trial.origin is Origin.SCALED and len(steps) == 1 else 1
    steps = (
        [Step(f"for _ in range({uses}): {x.text}", x.role) for x in steps] if uses > 1 else steps
    )
    return Pass(replace(trial, steps=tuple(steps)), -1, uses)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _thinned(oracle: Oracle, trials: list[Trial], seconds: float) -> tuple[Trial, ...]:
    total = sum(oracle[each].cost for each in trials)
    return tuple(trials[:: max(1, round(total / seconds))])


def of_workload_calls(oracle: Oracle, trials: list[Trial]) -> list[SizeClass]:
    """In order, with repeats. This is how one function's share of a workload is timed."""
    oracle.admit(trials)
    known = _thinned(oracle, list(filter(oracle.knows, trials)), WORKLOAD_SECONDS)
    size = max((each.size for each in known), default=0)
    return [SizeClass(f"{_count(len(known), 'call')} of the workload", known, size)] * bool(known)


def of_calls(oracle: Oracle, caller: Caller, *, named: bool = False) -> list[SizeClass]:
    """With `named`, each label says which function it is of."""
    classes = [*_real(oracle, caller), *_scaled(oracle, caller)]
    name = f" of `{caller.target.name}`" * named
    return [replace(each, label=each.label.replace("{}", name)) for each in classes]


def _real(oracle: Oracle, caller: Caller) -> Iterator[SizeClass]:
    # How fast an error is raised matters to nobody, unless raising is all that it does.
    trials = [each for each in caller.seeds if oracle[each].has_returned] or caller.seeds
    real = [each for each in trials if each.origin is Origin.REAL]
    groups: dict[int, list[Trial]] = {}
    for trial in real or trials:
        groups.setdefault(sum(trial.size > bound for bound in _BOUNDS), []).append(trial)
    for _, group in sorted(groups.items()):
        some = _thinned(oracle, group, PASS_SECONDS)
        size = max(each.size for each in some)
        label = _count(len(some), f"{'recorded' if real else 'generated'} call") + "{}"
        yield SizeClass(label + f" of size up to {size:,}" * (len(groups) > 1), some, size)


def _label(scaler: Scaler, size: int) -> str:
    return f"calls{{}} scaled to {size:,} {scaler.unit}".strip()


def _grown(oracle: Oracle, caller: Caller) -> dict[int, dict[_Way, Trial]]:
    """By size. A way of growing that fails at one size is not tried at the next."""
    ways = [(scaler, mode) for scaler in caller.scalers[:2] for mode in ("fresh", "repeated")]
    grown: dict[int, dict[_Way, Trial]] = {}
    for size in (SMALL, MEDIUM):
        made = {(scaler, x): y for scaler, x in ways for y in caller.scaled(scaler, size, [x])}
        oracle.admit(list(made.values()))
        found = {way: x for way, x in made.items() if oracle.has_returned(x)}
        if found:
            grown[size], ways = found, list(found)
        elif any(scaler.size < size for scaler, _ in ways):
            break
    return grown


def _scaled(oracle: Oracle, caller: Caller) -> Iterator[SizeClass]:
    """The same calls at each size, so that the sizes can be set against each other."""
    if not (grown := _grown(oracle, caller)):
        return
    at_most = grown[max(grown)]
    ways = list(at_most)
    if sum(oracle[x].seconds for x in at_most.values()) > PASS_SECONDS / 5:
        (first, _), *_ = ways
        ways = [(scaler, mode) for scaler, mode in ways if scaler is first]
    for size, found in grown.items():
        scalers = [scaler for scaler, mode in ways if (scaler, mode) in found]
        trials = {found[way].key: found[way] for way in ways if way in found}.values()
        is_affordable = size == min(grown) or sum(oracle[x].cost for x in trials) < 6 * PASS_SECONDS
        for scaler in scalers[:is_affordable]:
            length = fmean(each.length(size) for each in scalers)
            yield SizeClass(_label(scaler, size), tuple(trials), size, True, length)


def largest(oracle: Oracle, caller: Caller) -> SizeClass | None:
    """Too slow to time as a rule, but the comparison has run it once."""
    for scaler in caller.scalers[:1]:
        for mode in ("mixed", "fresh", "repeated"):
            for trial in caller.scaled(scaler, LARGE, [mode]):
                if oracle.has_returned(trial):
                    label = _label(scaler, LARGE).format("")
                    return SizeClass(label, (trial,), LARGE, True, scaler.length(LARGE))
    return None


def to_trace(oracle: Oracle, classes: Sequence[SizeClass]) -> Sequence[SizeClass]:
    """One, if any: large enough for the growing part to show, and small enough to trace whole."""
    fitting = [x for x in classes if sum(oracle[y].seconds for y in x.trials) < TRACED_SECONDS]
    return fitting[-1:] or classes[:1]


def ended_early(oracle: Oracle, caller: Caller) -> SizeClass | None:
    """Large recorded calls that the original does not work through. In a class, the time of the
    others would hide any loss on these."""
    large = [x for x in caller.seeds if x.origin is Origin.REAL and x.size > SMALL]
    paces = {x: oracle[x].seconds / x.size for x in large if oracle[x].has_returned}
    limit = _EARLY * max(paces.values(), default=0)
    early = _thinned(oracle, [x for x, pace in paces.items() if pace < limit], PASS_SECONDS)
    label = f"{_count(len(early), 'recorded call')} that the original ends early"
    return SizeClass(label, early, max(each.size for each in early)) if early else None


def of_scenarios(oracle: Oracle, seeds: Sequence[Trial]) -> Iterator[SizeClass]:
    """For a patch that no direct call can speak for."""

    def is_clean(trial: Trial) -> bool:
        seen = oracle[trial]
        return (
            bool(seen.touched)
            and seen.is_whole
            and not any(seen.moments[at].raised for at in seen.touched)
        )

    usable = [each for each in seeds if each.source.is_public and is_clean(each)]
    usable.sort(key=lambda each: (-len(oracle[each].reached), -each.size))
    for trial in usable[:MAX_SCENARIOS]:
        name = trial.source.id.rpartition("::")[-1]
        yield SizeClass(f"the steps of `{name}`", (trial,), trial.size)
        for size in (SMALL, MEDIUM):
            grown = tuple(filter(is_clean, oracle.admit(scaled(trial, size, ()))))
            if not grown or sum(oracle[each].cost for each in grown) > 10 * PASS_SECONDS:
                break
            yield SizeClass(f"the steps of `{name}`, scaled to {size:,}", grown, size, True, size)
