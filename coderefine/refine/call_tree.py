"""A profile in words: the call tree, and the functions that spend the time themselves."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from coderefine.profiling.profile import IMPORT, Function, Profile

_LEAST = 0.01  # of the time
_MOST_ROWS = 70
_MOST_FUNCTIONS = 20


@dataclass
class _Node:
    total: float = 0.0
    own: float = 0.0
    callees: "dict[Function, _Node]" = field(default_factory=dict)


def describe(profile: Profile) -> str:
    root, least = _tree(profile), _LEAST
    while len(rows := list(_rows(profile, root, least, 0))) > _MOST_ROWS:
        least *= 1.3
    flat = [
        _row(profile, function, profile.total[function], own, 0)
        for function, own in list(profile.own.items())[:_MOST_FUNCTIONS]
        if own >= _LEAST
    ]
    calls = "Calls are of the whole run" if profile.counts.complete else "Calls are of its start"
    heading = "total   own       calls"
    return "\n".join(
        [
            f"One run takes {profile.seconds:.3g} s. {calls}, from any caller.",
            *("", "The call tree:", heading, *rows),
            *("", "By own time, with the library calls that each makes:", heading, *flat),
        ]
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
            yield _row(profile, function, node.total, node.own, depth)
            yield from _rows(profile, node, least, depth + 1)


def _row(profile: Profile, function: Function, total: float, own: float, depth: int) -> str:
    calls = profile.counts.calls.get(function)
    name = function.id if function.path else f"({function.name})"
    return f"{total:5.0%} {own:5.0%} {f'{calls:,}' if calls else '':>11}  {'  ' * depth}{name}"
