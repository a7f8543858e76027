"""Every setting of a run. Flags, configuration keys and API arguments share these names."""

from dataclasses import dataclass

WAIVERS = ("rounding", "numeric-types", "messages", "fewer-callback-calls")


@dataclass(frozen=True, kw_only=True)
class Options:
    # Where code runs.
    python: str | None = None
    sandbox: str = "auto"
    image: str | None = None

    # Where inputs come from.
    tests: tuple[str, ...] = ()
    workload: str | None = None
    call: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    seed: int = 0

    # What is kept.
    goal: str = "speed"
    same: bool = False
    allow: tuple[str, ...] = ()
    float_tolerance: float = 1e-9
    min_speedup: float = 1.10

    # Who proposes.
    model: str | None = None
    base_url: str | None = None
    rules: bool = True

    # The search.
    rounds: int = 3
