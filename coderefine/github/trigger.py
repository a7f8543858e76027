"""Which pull requests claim something that the judge should check."""

import re
from collections.abc import Sequence
from enum import Enum

from coderefine.github.pull import Pull


class Claim(Enum):
    FASTER = "faster"
    SAME = "same"


def claim_of(pull: Pull, faster: Sequence[str], same: Sequence[str]) -> Claim | None:
    """A label outranks the title, which the author of any pull request can edit."""
    names = {Claim.FASTER: _names(faster), Claim.SAME: _names(same)}
    labels = {label.casefold() for label in pull.labels}
    for claim, wanted in names.items():
        if labels & wanted:
            return claim
    for claim, wanted in names.items():
        if any(_starts_with(pull.title.casefold(), name) for name in wanted):
            return claim
    return None


def _names(lists: Sequence[str]) -> set[str]:
    return {name.strip().casefold() for each in lists for name in each.split(",")} - {""}


def _starts_with(title: str, name: str) -> bool:
    """As a whole word: `perf: x`, `perf(db): x` and `[perf] x`, but not `Perform x`."""
    boundary = r"(?![\w-])" if name[-1].isalnum() else ""
    return re.match(rf"\s*\[?{re.escape(name)}{boundary}", title) is not None
