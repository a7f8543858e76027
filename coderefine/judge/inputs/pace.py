"""Learns which sizes make the original slow, so that time is not spent waiting for it."""

from coderefine.wire.values import Node, walk

STRIKES = 2
SHORT = 8  # no length up to this is ever taken to be the cause
Extent = tuple[str, str]  # an argument, and "+", "-" or "length"


def _extents(call: Node) -> dict[Extent, int]:
    """For each argument: its largest number, its most negative one, and its length."""
    found: dict[Extent, int] = {}
    for name, value in call.fields.items():
        for each in walk(value):
            if type(each) is int:
                place, extent = (name, "-" if each < 0 else "+"), abs(each)
            elif type(each) in (str, Node):
                place, extent = (name, "length"), len(each if type(each) is str else each.children)
            else:
                continue
            found[place] = max(extent, found.get(place, 0))
    return found


class Pace:
    def __init__(self) -> None:
        self._quick: list[Node] = []  # not yet counted: most targets are never slow
        self._largest_quick: dict[Extent, int] = {}
        self._slow: dict[Extent, list[int]] = {}

    def note(self, call: Node, *, slow: bool) -> None:
        if not slow:
            self._quick.append(call)
            return
        for place, extent in _extents(call).items():
            self._slow.setdefault(place, []).append(extent)

    def risk(self, call: Node) -> int:
        """Run in this order, the first call that is too slow warns of all the larger ones."""
        return max(_extents(call).values(), default=0) if self._slow else 0

    def is_quick(self, call: Node) -> bool:
        """False only beyond sizes that were slow more than once and have never been quick."""
        if not self._slow:
            return True
        while self._quick:
            for place, extent in _extents(self._quick.pop()).items():
                self._largest_quick[place] = max(extent, self._largest_quick.get(place, 0))
        for place, extent in _extents(call).items():
            floor = max(self._largest_quick.get(place, 0), 0 if "-" in place else SHORT)
            if sum(floor < each <= extent for each in self._slow.get(place, ())) >= STRIKES:
                return False
        return True
