"""Learns which sizes make the original slow, so that time is not spent waiting for it."""

from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe

STRIKES = 2


def _extents(call: Recipe) -> dict[tuple[str, str], int]:
    """For each argument: its largest number, its most negative one, and its length."""
    found: dict[tuple[str, str], int] = {}
    for _, name, (value,) in call[2]:
        for each in recipes.walk(value):
            if type(each) is int:
                place, extent = (name, "-" if each < 0 else "+"), abs(each)
            elif type(each) in (str, list):
                place, extent = (name, "length"), len(each if type(each) is str else each[2])
            else:
                continue
            found[place] = max(extent, found.get(place, 0))
    return found


class Pace:
    def __init__(self) -> None:
        self._quick: list[Recipe] = []  # not yet counted: most targets are never slow
        self._largest_quick: dict[tuple[str, str], int] = {}
        self._slow: dict[tuple[str, str], list[int]] = {}

    def note(self, call: Recipe, *, slow: bool) -> None:
        if not slow:
            self._quick.append(call)
            return
        for place, extent in _extents(call).items():
            self._slow.setdefault(place, []).append(extent)

    def is_quick(self, call: Recipe) -> bool:
        """False only beyond sizes that were slow more than once and have never been quick."""
        if not self._slow:
            return True
        while self._quick:
            for place, extent in _extents(self._quick.pop()).items():
                self._largest_quick[place] = max(extent, self._largest_quick.get(place, 0))
        for place, extent in _extents(call).items():
            floor = max(self._largest_quick.get(place, 0), 0 if place[1] == "-" else 8)
            if sum(floor < each <= extent for each in self._slow.get(place, ())) >= STRIKES:
                return False
        return True
