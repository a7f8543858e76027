"""When a patch is kept: the whole rule, with its reasons.

A patch is kept if it can be used, breaks no test, shows no difference, was tested enough for that
to mean something, and (unless only sameness was asked for) is faster. The first three need no
judgement: a stage of the judge that finds a fault raises its Refusal. The last two are
decided here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from coderefine.judge.verdict import LeftOut, Speedup
from coderefine.wire import observation
from coderefine.wire.observation import BlindSpot


class Code(Enum):
    """Every outcome's stable name, and its verdict. `explain/reasons.py` has the sentences."""

    FASTER = "faster", "faster"
    SAME = "same", "same"

    BAD_CANDIDATE = "bad-candidate", "invalid"
    FORBIDDEN = "forbidden", "invalid"
    NEW_DEPENDENCY = "new-dependency", "invalid"
    UNDEFINED_NAME = "undefined-name", "invalid"
    IMPORT_FAILS = "import-fails", "invalid"
    NAME_GONE = "name-gone", "invalid"
    SIGNATURE_CHANGED = "signature-changed", "invalid"

    TEST_FAILS = "test-fails", "tests-fail"

    DIFFERS = "differs", "differs"
    NEEDS_WAIVER = "needs-waiver", "differs"
    WORKLOAD_DIFFERS = "workload-differs", "differs"
    DIFFERS_WHEN_TIMED = "differs-when-timed", "differs"

    CRASHES = "crashes", "crashed"
    ENDS_SANDBOX = "ends-sandbox", "crashed"

    TEST_LEFT_OUT = "test-left-out", "unproven"
    TESTS_BYPASS = "tests-bypass", "unproven"
    BLIND_SPOT = "blind-spot", "unproven"
    ORIGINAL_VARIES = "original-varies", "unproven"
    NOT_REPEATED = "not-repeated", "unproven"
    TEST_UNSTEADY = "test-unsteady", "unproven"
    NO_INPUTS = "no-inputs", "unproven"
    GUESSED_INPUTS = "guessed-inputs", "unproven"
    ALWAYS_RAISES = "always-raises", "unproven"
    TOO_FEW_INPUTS = "too-few-inputs", "unproven"
    OUT_OF_TIME = "out-of-time", "unproven"
    UNREACHED_LINE = "unreached-line", "unproven"
    UNSETTLED_LEAD = "unsettled-lead", "unproven"
    UNTRIED_CHANGE = "untried-change", "unproven"
    UNJUDGED_FILE = "unjudged-file", "unproven"
    NOTHING_TO_TIME = "nothing-to-time", "unproven"
    PART_OF_REFUSED = "part-of-refused", "unproven"

    NO_GAIN = "no-gain", "not-faster"
    SLOWER = "slower", "not-faster"
    GAIN_DID_NOT_HOLD = "gain-did-not-hold", "not-faster"
    IMPORT_COST = "import-cost", "not-faster"
    MEMORY = "memory", "not-faster"
    NOT_CLEARER = "not-clearer", "not-faster"

    CANNOT_RUN = "cannot-run", "skipped"

    def __init__(self, text: str, verdict: str) -> None:
        self.text, self.verdict = text, verdict


class Refusal(Exception):
    def __init__(self, code: Code, **details: Any) -> None:
        """`details` fill the blanks of the code's sentence."""
        super().__init__(code.text)
        self.code, self.details = code, details


# 1. Was it tested enough?

ENOUGH_CALLS, ENOUGH_SCENARIOS = 1000, 300  # the search may stop here, once all is reached
FEWEST_IN_TIME = 100  # if time ends the search first
FEWEST_INPUTS = 3  # where no more can be made, unless those reach every branch
CLOSURE_CALLS = 30  # inputs that must run a closure, since only calling one shows what it does


class Unreached(NamedTuple):
    path: str
    line: int
    text: str
    arm: str = ""  # the part of that line, if the rest of it may have run
    function: str = ""


@dataclass
class Search:
    """What came of looking for a difference, when none was found."""

    inputs: int = 0  # distinct, in the domain, that ran changed code and agreed
    has_returned: bool = False  # whether the original did on any
    is_guessed: bool = False  # whether nothing said what the inputs look like
    only_guessed: list[str] = field(default_factory=list)  # changed functions of which that holds
    is_out_of_time: bool = False
    is_fully_branched: bool = False
    obstacle: str = ""  # why real inputs could not be used
    varies: str = ""  # what the original does differently from run to run
    vanished: bool = False  # whether a difference was seen once, and never again
    blind_spots: list[BlindSpot] = field(default_factory=list)
    unreached: list[Unreached] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)


def is_blinding(spot: BlindSpot, *, closure_calls: int) -> bool:
    """Whether a blind spot in a step that ran changed code could hide a difference."""
    if spot.why == observation.ENDLESS:
        return False  # more items were taken than any size in the input or the code
    if spot.why == observation.CLOSURE:
        return closure_calls < CLOSURE_CALLS
    return True


def doubts_of_tests(
    left_out: Sequence[LeftOut], allowed: Sequence[str], *, bypassed: bool
) -> Iterator[Refusal]:
    # A test that did not run says nothing, and the user may well believe that it did.
    blocking = [each for each in left_out if each.blocks]
    if blocking and "missing-tests" not in allowed:
        yield Refusal(Code.TEST_LEFT_OUT, left_out=blocking)
    # An installed copy of the project could pass for the patch.
    if bypassed:
        yield Refusal(Code.TESTS_BYPASS)


def doubts_of_search(search: Search) -> Iterator[Refusal]:
    """Finding no difference is evidence only if one could have been found. The gravest first."""
    if search.varies:
        yield Refusal(Code.ORIGINAL_VARIES, aspect=search.varies)
    if search.vanished:
        yield Refusal(Code.NOT_REPEATED)
    for spot in search.blind_spots:
        yield Refusal(Code.BLIND_SPOT, spot=spot)
    # Guessed inputs can refute a patch, but say nothing of the real ones.
    if search.is_guessed:
        yield Refusal(Code.GUESSED_INPUTS, function="this function")
    for name in search.only_guessed:
        yield Refusal(Code.GUESSED_INPUTS, function=f"`{name}`")
    if not search.inputs and search.is_out_of_time:
        yield Refusal(Code.OUT_OF_TIME, inputs=0)
    if not search.inputs:
        yield Refusal(Code.NO_INPUTS, obstacle=search.obstacle)
    if not search.has_returned:
        yield Refusal(Code.ALWAYS_RAISES)
    if search.inputs < FEWEST_INPUTS and not search.is_fully_branched:
        yield Refusal(Code.TOO_FEW_INPUTS)
    for place in search.unreached:
        yield Refusal(Code.UNREACHED_LINE, place=place, others=search.unreached)
    # Private state may differ, but only if all that reads it has been seen to agree.
    for lead in search.unsettled:
        yield Refusal(Code.UNSETTLED_LEAD, lead=lead)
    if search.is_out_of_time and search.inputs < FEWEST_IN_TIME:
        yield Refusal(Code.OUT_OF_TIME, inputs=search.inputs)


# 2. Is it faster? `timing/intervals.py` says when samples show a win or a loss.

# A fixed overhead, as vectorising brings, is excused on the tests' small calls.
OVERHEAD_RATIO, OVERHEAD_SECONDS = 3.0, 1e-3
PAYBACK_CALLS = 1000  # in which work moved to import time must pay for itself
MEMORY_FACTOR, MEMORY_BYTES = 4, 50 << 20  # peak memory may not grow by both


class Timed(NamedTuple):
    """One size class."""

    speedup: Speedup
    wins: bool
    loses: bool
    is_outgrown: bool  # whether the same calls, scaled to 50 items, show no loss

    @property
    def saved(self) -> float:
        return self.speedup.original_seconds - self.speedup.candidate_seconds


def is_small_overhead(speedup: Speedup) -> bool:
    extra = speedup.candidate_seconds - speedup.original_seconds
    return not speedup.scaled and speedup.ratio > 1 / OVERHEAD_RATIO and extra < OVERHEAD_SECONDS


def objections_to_speed(
    classes: Sequence[Timed],
    *,
    bar: float | None,
    import_seconds: float,
    peaks: Sequence[tuple[int, int]],
) -> Iterator[Refusal]:
    """With no `bar`, no win is needed: the patch only must not cost more."""
    # Users' inputs come in all sizes, so a gain on one does not buy a loss on another.
    for each in classes:
        if each.loses and not (is_small_overhead(each.speedup) and each.is_outgrown):
            yield Refusal(Code.SLOWER, speedup=each.speedup)
    for original, patched in peaks:
        if patched > MEMORY_FACTOR * original and patched - original > MEMORY_BYTES:
            yield Refusal(Code.MEMORY, original=original >> 20, patched=patched >> 20)
    if bar is None:
        return
    wins = [each for each in classes if each.wins]
    best = max(wins or classes, key=lambda each: each.speedup.low).speedup
    if not wins:
        yield Refusal(Code.NO_GAIN, bar=bar, speedup=best)
    elif import_seconds > PAYBACK_CALLS * max(each.saved for each in wins):
        yield Refusal(Code.IMPORT_COST, seconds=import_seconds, calls=PAYBACK_CALLS, speedup=best)
