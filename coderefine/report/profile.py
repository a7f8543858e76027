"""Where the time went before a patch and after it: the top rows of two profiles."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coderefine.profiling.profile import Profile

_TOP = 6  # functions from each profile


@dataclass(frozen=True)
class ProfileRow:
    function: str  # PATH::NAME
    seconds: tuple[float, float]  # its own, with the libraries that it calls: before, after


@dataclass(frozen=True)
class ProfileResult:
    of: str  # "workload" or "tests"
    seconds: tuple[float, float]  # of one run: before, after
    rows: tuple[ProfileRow, ...]


def profile_result(of: str, before: "Profile", after: "Profile") -> ProfileResult:
    old, new = _own_seconds(before), _own_seconds(after)
    top = {name for times in (old, new) for name in sorted(times, key=times.__getitem__)[-_TOP:]}
    rows = [ProfileRow(name, (old.get(name, 0.0), new.get(name, 0.0))) for name in top]
    rows.sort(key=lambda row: (row.seconds, row.function), reverse=True)
    return ProfileResult(of, (before.seconds, after.seconds), tuple(rows))


def _own_seconds(profile: "Profile") -> dict[str, float]:
    """By name, since a patch moves a function's lines."""
    seconds: dict[str, float] = {}
    for function, share in profile.own.items():
        seconds[function.id] = seconds.get(function.id, 0.0) + share * profile.seconds
    return seconds
