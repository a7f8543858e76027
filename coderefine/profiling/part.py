"""Whether some functions got faster, when the gain is too small to show in the whole workload.

Their time is taken as a multiple of the rest of the same run, so the machine's speed cancels out.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

from coderefine.judge.verdict import Speedup
from coderefine.profiling.profile import Profile

_Z = 2.576  # for a 99% interval
_FEWEST_SAMPLES = 20  # of the part before the change, and of each rest


@dataclass(frozen=True)
class PartGain:
    speedup: Speedup
    share: float  # of the workload's time, before the change

    @property
    def whole(self) -> float:
        """The ratio that this implies for the whole workload."""
        return 1 / (1 - self.share + self.share / self.speedup.ratio)


def gain_of(targets: Collection[str], before: Profile, after: Profile) -> PartGain | None:
    """None if there are too few samples to say."""
    part, rest = _samples(targets, before)
    new_part, new_rest = _samples(targets, after)
    if min(part, rest, new_rest) < _FEWEST_SAMPLES:
        return None
    share = before.share(before.within(targets))
    # A part that no sample met has shrunk to under one sample, not to nothing.
    new_share = after.share(after.within(targets)) or 1 / new_rest
    ratio = share / (1 - share) * (1 - new_share) / new_share
    # Woolf's interval for a ratio of odds.
    spread = math.exp(_Z * math.sqrt(sum(1 / (n or 1) for n in (part, rest, new_part, new_rest))))
    inputs = f"its own part, {share:.0%} of the workload"
    return PartGain(Speedup(ratio, ratio / spread, ratio * spread, inputs), share)


def _samples(targets: Collection[str], profile: Profile) -> tuple[int, int]:
    inside = sum(stack.samples for stack in profile.within(targets))
    return inside, sum(stack.samples for stack in profile.stacks) - inside
