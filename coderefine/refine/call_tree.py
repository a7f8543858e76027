"""A profile in words: the call tree, and the functions that spend the time themselves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from coderefine.profiling.profile import IMPORT, Function, Profile

_LEAST = 0.01  # of the time
_LEAST_OWN = 0.005
_MOST_ROWS = 45
_MOST_FUNCTIONS = 30


@dataclass
class _Node:
    total: float = 0.0
    own: float = 0.0
    callees: "dict[Function, _Node]" = field(default_factory=dict)


def describe(profile: Profile, in_reach: Callable[[str], bool]) -> str:
    root, least = _tree(profile), _LEAST
    while len(rows := list(_rows(profile, root, least, 0))) > _MOST_ROWS:
        least *= 1.3
    flat = [
        _row(profile, function, profile.total[function], own)
        for function, own in list(profile.own.items())[:_MOST_FUNCTIONS]
        if own >= _LEAST_OWN
    ]
    calls = "Calls are of the whole run" if profile.counts.complete else "Calls are of its start"
    heading = "total   own       calls"
    return "\n".join(
        [
            f"One run takes {profile.seconds:.3g} s on Python {profile.python}. "
            f"{calls}, from any caller.",
            _division(profile, in_reach),
            *("", "The call tree, with … for callers that only pass the time on:", heading, *rows),
            *("", "By own time, with the library calls that each makes:", heading, *flat),
        ]
    )


def _division(profile: Profile, in_reach: Callable[[str], bool]) -> str:
    ours = {x: share for x, share in profile.own.items() if in_reach(x.path or "")}
    loading = sum(share for x, share in ours.items() if not x.target)
    return (
        f"Of that time, {sum(ours.values()) - loading:.0%} is in functions that you may change, "
        f"{loading:.0%} in importing their modules, and {abs(1 - sum(ours.values())):.0%} in code "
        "that you may not."
    )


def _tree(profile: Profile) -> _Node:
    root = _Node()
    for stack in profile.stacks:
        path: list[Function] = []
        only_imports = not any(frame.function.target for frame in stack.frames)
        for frame in stack.frames:
            if only_imports and path and path[-1].name == IMPORT:
                break  # which module imports which would fill the page
            # Recursion folds back into the first call, or the tree would be as deep as the data.
            if frame.function.path and frame.function in path:
                del path[path.index(frame.function) :]
            path.append(frame.function)
        node, share = root, profile.share([stack])
        for function in path:
            node = node.callees.setdefault(function, _Node())
            node.total += share
        node.own += share
    return root


def _rows(profile: Profile, parent: _Node, least: float, depth: int) -> Iterator[str]:
    for function, node in sorted(parent.callees.items(), key=lambda item: -item[1].total):
        if node.total >= least:
            gap = ""
            while depth and _only_passes_on(parent, least) and _only_passes_on(node, least):
                function, node = max(node.callees.items(), key=lambda item: item[1].total)
                gap = "… "
            yield _row(profile, function, node.total, node.own, "  " * depth + gap)
            yield from _rows(profile, node, least, depth + 1)


def _only_passes_on(node: _Node, least: float) -> bool:
    shown = [x.total for x in node.callees.values() if x.total >= least]
    return len(shown) == 1 and node.own < _LEAST_OWN


def _row(profile: Profile, function: Function, total: float, own: float, indent: str = "") -> str:
    calls = profile.counts.calls.get(function)
    name = function.id if function.path else f"({function.name})"
    return f"{total:5.0%} {own:5.0%} {f'{calls:,}' if calls else '':>11}  {indent}{name}"
