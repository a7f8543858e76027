"""The judge's answers, as plain data."""

from dataclasses import dataclass, field

KEPT = ("faster", "clearer", "same")

WHOLE_WORKLOAD = "the whole workload"  # what a speed-up was measured on, if not on calls


@dataclass(frozen=True)
class Speedup:
    """Original time over candidate time on one size class, with its 99% interval."""

    ratio: float
    low: float
    high: float
    workload: str  # the inputs, in words: "4 recorded calls", "calls scaled to 1,000 items"
    size: int = 0
    scaled: bool = False
    original_seconds: float = 0.0  # per call
    candidate_seconds: float = 0.0
    pairs: int = 0

    def __str__(self) -> str:
        digits = 2 if self.ratio < 10 else 1 if self.ratio < 100 else 0
        ratio, low, high = (f"{x:,.{digits}f}" for x in (self.ratio, self.low, self.high))
        return f"{ratio}× (99% interval {low}–{high}) on {self.workload}"


@dataclass(frozen=True)
class Counterexample:
    """Code that can be pasted into the target's module, and what each version does with it."""

    call: str
    original: str
    candidate: str
    aspect: str  # what differs, in words: "the result", "the argument `rows`"

    def __str__(self) -> str:
        return f"{self.call}\n  original:  {self.original}\n  candidate: {self.candidate}"


@dataclass(frozen=True)
class Reproducer:
    """A pytest file that passes on the original and fails on the patch. It was run on both."""

    path: str
    source: str


@dataclass(frozen=True)
class HotLine:
    line: int  # in the file that holds this version of the target
    text: str
    hits: int
    share: float  # of the target's time, 0 to 1


@dataclass(frozen=True)
class FailedTest:
    name: str
    message: str


@dataclass(frozen=True)
class LeftOut:
    """A test, or a file of them, that does not pass on the original."""

    test: str
    cause: str
    remedy: str = ""
    blocks: bool = False  # whether it may reach the patch, and failed for want of something


@dataclass(frozen=True)
class Missed:
    """A changed line, or a part of one, that no input reached."""

    function: str
    text: str
    arm: str = ""


@dataclass(frozen=True)
class Dropped:
    """A scenario that came with the patch, and counted for nothing."""

    source: str
    why: str


@dataclass(frozen=True)
class Evidence:
    """How much was tested. Branches are (reached, all)."""

    tests: int = 0  # passed with the candidate
    tests_reaching: int = 0  # ran the candidate
    whole_suite: bool = False
    recorded_calls: int = 0
    inputs: int = 0  # distinct, inside the domain, run on both versions
    original_branches: tuple[int, int] = (0, 0)
    candidate_branches: tuple[int, int] = (0, 0)
    assumed: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    seed: int = 0
    sandbox: str = ""
    scenarios: int = 0  # how many of the inputs
    left_out: tuple[LeftOut, ...] = ()
    leads: tuple[str, ...] = ()  # differences below the surface
    edited: tuple[str, ...] = ()  # tests and the workload, where the patch changes them
    out_of_time: bool = False  # whether --compare-seconds ended the search
    queries: tuple[int, int] | None = None  # original, candidate


@dataclass(frozen=True)
class Baseline:
    """What the original does, before any candidate."""

    skipped: str | None = None  # why the target cannot be judged
    needs_inputs: bool = False  # calls and hints leave lines unreached; a generator would help
    unreached: tuple[int, ...] = ()
    hot_lines: tuple[HotLine, ...] = ()
    growth: str | None = None  # "constant", "linear", "quadratic"...
    example: str | None = None  # one real call with its outcome


@dataclass(frozen=True)
class Verdict:
    name: str  # one of the ten in docs/verdicts.md
    reason: str
    candidate: str = ""  # as it was offered
    # The judged bytes of each changed file, by path from the project's root.
    files: dict[str, bytes] = field(default_factory=dict)
    speedup: Speedup | None = None  # the class that decided
    classes: tuple[Speedup, ...] = ()
    slower: bool = False  # shown to lose on the class in `speedup`
    growth: tuple[str, str] | None = None  # original, candidate
    peak_memory: tuple[int, int] | None = None  # bytes: original, candidate
    counterexample: Counterexample | None = None
    failed_tests: tuple[FailedTest, ...] = ()
    waivers: tuple[str, ...] = ()  # `--allow` values that together would remove the difference
    hot_lines: tuple[HotLine, ...] = ()  # of the candidate
    evidence: Evidence = Evidence()
    confirmed: bool = False
    reason_code: str = ""  # one of those in docs/reasons.md
    reproducer: Reproducer | None = None
    # The changed functions that the verdict turned on: those that differ, or bring the gain.
    functions: tuple[str, ...] = ()
    missed: tuple[Missed, ...] = ()  # all of them, if that is why it is refused
    dropped: tuple[Dropped, ...] | None = None  # None if the patch's scenarios were never tried

    @property
    def kept(self) -> bool:
        return self.name in KEPT
