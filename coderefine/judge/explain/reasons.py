"""The sentence for each reason code."""

import shlex
from collections.abc import Callable, Sequence
from typing import Any

from coderefine.judge.behaviour.stability import Found
from coderefine.judge.criteria import Code, Refusal, Unreached
from coderefine.judge.explain.counterexamples import aspect_of
from coderefine.judge.verdict import Counterexample, FailedTest, LeftOut, Speedup
from coderefine.wire import observation
from coderefine.wire.observation import BlindSpot

ASSUME_ADVICE = " If no caller passes such input, say so with --assume 'CONDITION'."
_MORE_INPUTS = "add a test, type hints, --call or --workload"


def _failed(it: str, failed: Sequence[FailedTest], count: int) -> str:
    first, *_ = failed
    said, _, _ = first.message.strip().partition("\n")
    said = said if len(said) <= 300 else f"{said[:140]} … {said[-140:]}"
    return f"{first.name} now fails{f', with {count - 1} more' * (count > 1)}: {said}"


def _differs(it: str, found: Found, is_made_up: bool = False, private: str = "") -> str:
    """`private` names the public global, if the difference is in its value."""
    is_call = len(found.trial.steps) == 1 and not found.trial.source.is_scenario
    advice = ASSUME_ADVICE * (is_made_up and is_call)
    advice += f" If no user reads it, say so with --private {shlex.quote(private)}." * bool(private)
    return f"The two differ in {aspect_of(found)}.{advice}"


def differs_as_before(example: Counterexample) -> str:
    return f"The two differ in {example.aspect}, just as with an earlier patch; no test was run."


def _needs_waiver(it: str, found: Found, waivers: Sequence[str]) -> str:
    allow = ",".join(waivers)
    return (
        f"{_differs(it, found)} No other difference was found: --allow {allow} would accept this."
    )


def _left_out(it: str, left_out: Sequence[LeftOut]) -> str:
    first, *more = left_out
    others = f", nor {'does' if len(more) == 1 else 'do'} {len(more):,} more" * bool(more)
    return (
        f"{first.test} may reach the change, but does not run here{others} ({first.cause}); "
        f"{first.remedy}. To judge without, give --allow missing-tests."
    )


def _unreached(
    it: str, place: Unreached, others: Sequence[Unreached], found: Found | None = None
) -> str:
    def shown(each: Unreached) -> str:
        is_part = each.arm and each.arm != each.text
        return (
            f"line {each.line} of {each.path} ({f'`{each.arm}` in ' * bool(is_part)}`{each.text}`)"
        )

    # The lines that follow an unreached one say nothing new.
    lines = {(each.path, each.line) for each in others}
    firsts = {(each.path, each.line): each for each in reversed(others)}
    more = [x for x in reversed(firsts.values()) if (x.path, x.line - 1) not in lines]
    more = [x for x in more if (x.path, x.line) != (place.path, place.line)]
    return (
        f"No input reached the change at {', nor at '.join(map(shown, [place, *more[:2]]))}; "
        "leave it out, or add a test that reaches it."
    ) + " With a value of another type it is reached, and the two differ." * bool(found)


def _blind_spot(it: str, spot: BlindSpot) -> str:
    if spot.why == observation.CLOSURE:
        return (
            f"It makes a function (`{spot.what}`) that too few inputs went on to call; "
            "add a test that does."
        )
    what = {
        observation.OPAQUE: f"a `{spot.what}` object, which hides its state",
        observation.TOO_LARGE: f"`{spot.what}`, which is too large",
    }
    return f"The change could act on {what.get(spot.why, spot.what)}, and that cannot be compared."


def _no_inputs(it: str, obstacle: str) -> str:
    why = f" ({obstacle})" if obstacle else ""
    return f"No input could be run on the original{why}; {_MORE_INPUTS}, or loosen --assume."


def faster(speedup: Speedup, scaled_from: int | None, overhead: tuple[Speedup, int] | None) -> str:
    text = f"It is faster: {speedup}."
    if scaled_from:
        text += f" The gain is shown on scaled inputs alone, from size {scaled_from:,}."
    for loss, size in filter(None, [overhead]):
        text += f" A fixed overhead makes it {loss}; the two break even at about size {size:,}."
    return text


def same(tests: int, left_out: Sequence[LeftOut]) -> str:
    missing = sum(each.blocks for each in left_out)
    if missing:
        return f"No difference was found, and no test that ran fails; {missing:,} did not run."
    return (
        "No test fails and no difference was found."
        if tests
        else "No difference was found; no test ran."
    )


_SENTENCES: dict[Code, str | Callable[..., str]] = {
    Code.BAD_CANDIDATE: "{text}",
    Code.FORBIDDEN: "The {it} {act} `{name}`, which is forbidden.",
    Code.NEW_DEPENDENCY: "The {it} imports `{name}`, which the project does not depend on.",
    Code.UNDEFINED_NAME: "With the {it}, {path} uses `{name}`, which is not imported or defined.",
    Code.IMPORT_FAILS: "With the {it}, {path} fails to import: {text}.",
    Code.NAME_GONE: "{name} is gone, which breaks its users.",
    Code.SIGNATURE_CHANGED: "An old use of {name} no longer fits: {fault}.",
    Code.TEST_FAILS: _failed,
    Code.DIFFERS: _differs,
    Code.NEEDS_WAIVER: _needs_waiver,
    Code.WORKLOAD_DIFFERS: "The two differ in what the workload does.",
    Code.DIFFERS_WHEN_TIMED: "The results differ when the calls are repeated, on {label}.",
    Code.CRASHES: "The {it} {what}.",
    Code.ENDS_SANDBOX: "The {it} brought down the sandbox ({text}).",
    Code.TEST_LEFT_OUT: _left_out,
    Code.TESTS_BYPASS: "The tests passed without running the {it}, so they show nothing.",
    Code.BLIND_SPOT: _blind_spot,
    Code.ORIGINAL_VARIES: "The original varies from run to run in {aspect}, though the clock, "
    "`random` and uuids are pinned; pass the source of variation in.",
    Code.NOT_REPEATED: "The two differed once, but not when the same calls were made again.",
    Code.TEST_UNSTEADY: "{test} fails now and then with the {it}, and never without it.",
    Code.NO_INPUTS: _no_inputs,
    Code.GUESSED_INPUTS: f"Nothing says what {{function}} is given; {_MORE_INPUTS}.",
    Code.ALWAYS_RAISES: f"The original raised on every input; {_MORE_INPUTS}.",
    Code.TOO_FEW_INPUTS: "Its inputs could not be varied, and leave branches unreached; add tests "
    "that reach the rest.",
    Code.OUT_OF_TIME: "Only {inputs} inputs were compared in the time; raise --compare-seconds.",
    Code.UNREACHED_LINE: _unreached,
    Code.UNSETTLED_LEAD: "Below the surface, {lead}; add a test that shows it to be harmless.",
    Code.UNTRIED_CHANGE: "In {path}, {what}; nothing that was run shows this to be harmless, so "
    "leave it out of the patch.",
    Code.UNJUDGED_FILE: "{path} may change what runs, in a way that cannot be followed; leave it "
    "out of the patch, or give --exclude.",
    Code.NOTHING_TO_TIME: "{why}.",
    Code.PART_OF_REFUSED: "It is part of a patch that was refused for another of its changes.",
    Code.NO_GAIN: "No gain of {bar:.2f}× was shown; at best {speedup}.",
    Code.SLOWER: "It is slower: {speedup}.",
    Code.GAIN_DID_NOT_HOLD: "Measured again, the gain was not clearly over {bar:.2f}×: {speedup}.",
    Code.IMPORT_COST: lambda it, seconds, calls, speedup: (
        f"It moves {seconds * 1000:.1f} ms of work to import time, "
        f"which {calls:,} calls do not pay back."
    ),
    Code.MEMORY: "Its peak memory grows from {original} MB to {patched} MB.",
    Code.NOT_CLEARER: "It behaves the same, but is neither faster nor simpler: {changes}.",
    Code.CANNOT_RUN: "{text}",
}


def sentence(refusal: Refusal, it: str = "patch") -> str:
    """`it` is what was judged: "patch" or "candidate"."""
    template = _SENTENCES[refusal.code]
    details: dict[str, Any] = {"it": it, **refusal.details}
    return template.format(**details) if isinstance(template, str) else template(**details)
