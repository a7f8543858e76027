"""The workload: which calls are timed, in classes of similar size."""

from dataclasses import dataclass
from statistics import fmean

from coderefine.judge.domain import LARGE, Domain
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.subject import Trial

SCALED_SIZES = (50, 500)
PASS_SECONDS = 0.05  # of the original; a class that would take longer is thinned
WORKLOAD_SECONDS = 0.3
MAX_SITES = 6
_BOUNDS = (30, 1000)


@dataclass(frozen=True, eq=False)
class SizeClass:
    label: str
    trials: tuple[Trial, ...]
    size: int
    scaled: bool = False
    length: float = 0  # of scaled calls, on average: whole cycles overshoot `size`


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _thinned(domain: Domain, trials: list[Trial], seconds: float) -> list[Trial]:
    sites = list(dict.fromkeys(domain.subject.site_of(each.call) for each in trials))
    sites = sites[:: -(-len(sites) // MAX_SITES)]
    trials = [each for each in trials if domain.subject.site_of(each.call) in sites]
    total = sum(domain.outcome(each).cost for each in trials)
    return trials[:: max(1, round(total / seconds))]


def size_classes(domain: Domain) -> list[SizeClass]:
    if domain.subject.workspace.options.workload:
        known = {each.key for each in domain.admit(domain.workload, probed=False)}
        trials = [each for each in domain.workload if each.key in known]
        if not trials:
            return []
        trials = _thinned(domain, trials, WORKLOAD_SECONDS)
        size = max(each.size for each in trials)
        return [SizeClass(f"{_count(len(trials), 'call')} of the workload", tuple(trials), size)]
    return [*_real(domain), *_scaled(domain)]


def _real(domain: Domain) -> list[SizeClass]:
    # How fast an error is raised matters to nobody, unless raising is all that it does.
    trials = [each for each in domain.seeds if domain.outcome(each).returned] or domain.seeds
    trials = [each for each in trials if each.origin == "recorded"] or trials
    groups: dict[int, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(sum(trial.size > bound for bound in _BOUNDS), []).append(trial)
    classes = []
    for _, group in sorted(groups.items()):
        group = _thinned(domain, group, PASS_SECONDS)
        size = max(each.size for each in group)
        kind = "recorded" if group[0].origin == "recorded" else "generated"
        label = _count(len(group), f"{kind} call") + f" of size up to {size:,}" * (len(groups) > 1)
        classes.append(SizeClass(label, tuple(group), size))
    return classes


def _grown(domain: Domain, scaler: Scaler, size: int, mode: str) -> Trial | None:
    trial = domain.scaled(scaler, size, mode)
    admitted = domain.admit([trial], probed=False) if trial else []
    return admitted[0] if admitted and domain.outcome(admitted[0]).returned else None


def _label(scaler: Scaler, size: int) -> str:
    return f"calls scaled to {size:,} {scaler.unit}".strip()


def _scaled(domain: Domain) -> list[SizeClass]:
    """The same calls at each size, so that the sizes can be set against each other."""
    ways = [(scaler, mode) for scaler in domain.scalers(2) for mode in ("fresh", "repeated")]
    grown: dict[int, dict[tuple[Scaler, str], Trial]] = {}
    for size in SCALED_SIZES:
        found = {way: trial for way in ways if (trial := _grown(domain, way[0], size, way[1]))}
        if found:
            grown[size], ways = found, list(found)
        elif any(scaler.size < size for scaler, _ in ways):
            break
    if not grown:
        return []
    largest = grown[max(grown)]
    if sum(domain.outcome(each).seconds for each in largest.values()) > PASS_SECONDS / 5:
        ways = [way for way in ways if way[0] is ways[0][0]]
    classes: list[SizeClass] = []
    for size, found in grown.items():
        trials = {found[way].key: found[way] for way in ways if way in found}
        seconds = sum(domain.outcome(each).cost for each in trials.values())
        if trials and (not classes or seconds < 6 * PASS_SECONDS):
            length = fmean(way[0].length(size) for way in ways if way in found)
            label = _label(ways[0][0], size)
            classes.append(SizeClass(label, tuple(trials.values()), size, True, length))
    return classes


def largest_class(domain: Domain) -> SizeClass | None:
    """Too slow to time as a rule, but the comparison has run it once."""
    for scaler in domain.scalers(1):
        for mode in ("mixed", "fresh", "repeated"):
            trial = domain.scaled(scaler, LARGE, mode)
            if trial and domain.knows(trial) and domain.outcome(trial).returned:
                return SizeClass(_label(scaler, LARGE), (trial,), LARGE, True, scaler.length(LARGE))
    return None
