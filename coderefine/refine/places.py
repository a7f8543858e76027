"""Where most time can be saved, and what is known to be wasteful there."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

from coderefine import rules
from coderefine.errors import CoderefineError
from coderefine.profiling.findings import Located, findings
from coderefine.profiling.profile import Function, Profile
from coderefine.refine.tree import Tree
from coderefine.result import Finding
from coderefine.source.files import SourceFile
from coderefine.source.target import list_targets

_LEAST_SHARE = 0.01  # of a workload: below it, no gain could be shown
_LEAST_TO_SHOW = 0.004
_BUSIEST = 10  # functions, by calls
_WEIGHTS = {"major": 1.0, "minor": 0.2}
_MOST_WASTE = 3
# Tests use tiny inputs, which hide the waste that findings point at.
_SHARE_OF_A_FINDING = 0.25


def all_findings(tree: Tree, profile: Profile, *, static: bool, on_workload: bool) -> list[Located]:
    """The profile's and the rules'. With a workload, a rule is heard only where time is spent."""
    found = findings(profile)
    paths = {x.path for x in profile.total} if on_workload else tree.paths
    for path in sorted(x for x in paths if x and static and tree.in_reach(x)):
        for function, finding in _static(tree.file(path)):
            share = profile.share(profile.within([function.id]))
            if not on_workload or (share >= _LEAST_SHARE and _was_run(profile, function, finding)):
                found.append(Located(function, finding, share))
    return [x for x in found if x.function.path and tree.in_reach(x.function.path)]


@lru_cache(maxsize=4096)  # a step changes few files
def _static(file: SourceFile) -> list[tuple[Function, Finding]]:
    with suppress(CoderefineError, RecursionError):
        found = rules.scan_file(file)
        return [
            (Function(file.path, x.name, x.first_line, x.last_line, x.id), finding)
            for x in list_targets(file)
            for finding in found.get(x.name, ())
        ]
    return []


def _was_run(profile: Profile, function: Function, finding: Finding) -> bool:
    counted = [hits for x, hits in profile.counts.hits.items() if x.target == function.target]
    if not counted or not profile.counts.complete or not finding.line:
        return True
    # A heading is never hit, though a finding may be about the whole function.
    lines = {line for hits in counted for line in hits}
    return finding.line in lines or finding.line < min(lines)


def ranked(
    tree: Tree, profile: Profile, found: Collection[Located], *, on_workload: bool
) -> Iterator[str]:
    """Targets, best first. Own time decides: by total time, every wrapper would come first."""
    shares: dict[str, float] = defaultdict(float)
    waste: dict[str, float] = defaultdict(float)
    for function, share in profile.own.items():
        shares[function.target or ""] += share
    for located in found:
        name = located.function.target or ""
        waste[name] = min(waste[name] + _WEIGHTS[located.finding.severity], _MOST_WASTE)
        shares[name] = max(shares[name], located.share)  # what is wasted may lie in a callee
    if not on_workload:  # a short test may be over between two samples
        shares |= {x.target: 0 for x in profile.counts.calls if x.target and x.target not in shares}
    bonus = 0 if on_workload else _SHARE_OF_A_FINDING
    scores = Counter({x: share * (1 + waste[x]) + waste[x] * bonus for x, share in shares.items()})
    for name, _ in scores.most_common():
        if name and (shares[name] >= _LEAST_SHARE or not on_workload):
            target = tree.target(name)
            if target and tree.in_reach(target.file.path) and tree.is_wanted(target):
                yield name


def worth_reading(place: str, profile: Profile) -> list[str]:
    """Targets for a prompt, the most useful first: the place, all that is hot, their neighbours."""
    edges: dict[tuple[str, str], float] = defaultdict(float)
    for stack in profile.stacks:
        targets = [frame.function.target for frame in stack.frames if frame.function.target]
        for edge in set(pairwise(targets)):
            edges[edge] += profile.share([stack])

    def neighbours(target: str) -> list[str]:
        strong = (edge for edge, share in Counter(edges).most_common() if share >= _LEAST_SHARE)
        return [end for edge in strong if target in edge for end in edge]

    hot = [x.target for x, share in profile.own.items() if x.target and share >= _LEAST_TO_SHOW]
    hottest = [x.target for x, share in profile.own.items() if x.target and share >= _LEAST_SHARE]
    around = [neighbour for target in hottest for neighbour in neighbours(target)]
    # Counts are exact, where samples of a small function are a matter of luck.
    busiest = [x.target for x, _ in Counter(profile.counts.calls).most_common(_BUSIEST) if x.target]
    return list(dict.fromkeys([place, *hottest, *busiest, *neighbours(place), *hot, *around]))


def all_that_ran(profile: Profile) -> list[str]:
    return list(
        dict.fromkeys(x.target for x in (*profile.total, *profile.counts.calls) if x.target)
    )
