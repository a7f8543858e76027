"""A result's facts in words, the same in every format."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from coderefine.judge.verdict import KEPT, Evidence, Reproducer, Speedup
from coderefine.report.profile import ProfileResult
from coderefine.report.result import AttemptResult, Result
from coderefine.report.text import count
from coderefine.result import Critique, Finding

if TYPE_CHECKING:
    from coderefine.report.steps import StepResult

LEFT_OUT = "Left out"
ABOUT_STEPS = "Each step is timed against the steps before it."
PROFILE_HEADS = ("Function", "Before", "After")
_LEAST_MEMORY = 2e6  # bytes; it is counted in large steps, so less is noise
_MOST_LISTED = 5
_LEAST_SAMPLED = 1e-6  # seconds; less is what rounding left


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def _unit(timing: Speedup) -> str:
    return "call" if timing.size or "call" in timing.workload else "run"


def before_and_after(timing: Speedup) -> str:
    return f"{duration(timing.original_seconds)} → {duration(timing.candidate_seconds)}"


def per_call(timing: Speedup) -> str:
    return f"{before_and_after(timing)} a {_unit(timing)}" if timing.original_seconds else ""


def timings(
    classes: Sequence[Speedup], show: Callable[[Speedup], str]
) -> tuple[list[str], list[list[str]]]:
    """The heads and rows of a table of size classes."""
    unit = " or ".join(dict.fromkeys(map(_unit, classes)))
    rows = [[show(x), duration(x.original_seconds), duration(x.candidate_seconds)] for x in classes]
    return ["Speed-up", f"Before, a {unit}", f"After, a {unit}"], rows


def mood(verdict: str) -> str:
    """What its colour should say: "kept", "unsure" or "wrong"."""
    if verdict in KEPT:
        return "kept"
    return "unsure" if verdict in ("not-faster", "unproven", "skipped") else "wrong"


def is_only_timing(result: Result) -> bool:
    """Whether its reason says no more than its speed-up does."""
    return result.kept and result.reason.endswith(f": {result.timing}.")


def tested(evidence: Evidence) -> str:
    parts = [count(evidence.inputs, "distinct input")] if evidence.inputs else []
    if evidence.scenarios:
        parts[0] += f" ({count(evidence.scenarios, 'scenario')})"
    if all((*evidence.original_branches, *evidence.candidate_branches)):
        parts.append(
            "branches {}/{} before, {}/{} after".format(
                *evidence.original_branches, *evidence.candidate_branches
            )
        )
    if evidence.tests and evidence.whole_suite:
        parts.append(f"{count(evidence.tests, 'test')}, {evidence.tests_reaching:,} reaching it")
    elif evidence.tests:
        parts.append(f"only the tests that reach it ({evidence.tests:,})")
    if evidence.sandbox:
        parts.append(f"sandbox {evidence.sandbox}")
    return "; ".join([*parts, f"seed {evidence.seed}"])


def caveats(evidence: Evidence) -> list[tuple[str, str]]:
    """What a reader should know beside the verdict, each with its label."""
    left_out = [f"{each.test} ({each.cause})" for each in evidence.left_out]
    queries = evidence.queries if evidence.queries and any(evidence.queries) else None
    lines = {
        LEFT_OUT: _some(left_out),
        "Also edits": _some(evidence.edited),
        "Private": _some(evidence.leads) + " changed, as it may" * bool(evidence.leads),
        "Queries": "{:,} → {:,}".format(*queries) if queries else "",
        "Search": "ended by --compare-seconds" * evidence.out_of_time,
    }
    return [(label, text) for label, text in lines.items() if text]


def concessions(evidence: Evidence) -> list[tuple[str, str]]:
    """The ways in which the judge was told to be less strict."""
    lines = {
        "Assumed": "; ".join(f"`{assumption}`" for assumption in evidence.assumed),
        "Allowed": ", ".join(evidence.allowed),
    }
    return [(label, text) for label, text in lines.items() if text]


def _some(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return "; ".join(items[:_MOST_LISTED]) + (f"; and {more:,} more" if more > 0 else "")


def tokens(result: Result) -> str:
    spent = result.prompt_tokens + result.completion_tokens
    return f"{spent:,} ({result.completion_tokens:,} written)" if spent else ""


def tally(results: Sequence[Result]) -> str:
    verdicts = [result.verdict for result in results]
    parts = ", ".join(f"{verdicts.count(name)} {name}" for name in dict.fromkeys(verdicts))
    return f"{count(len(results), 'function')}: {parts}." if results else "There are no results."


def ranked(results: Sequence[Result]) -> list[Result]:
    """Those kept come first, the largest gain on top."""
    return sorted(results, key=lambda x: (not x.kept, -(x.speedup or 0) if x.kept else 0))


def author(name: str | None) -> str:
    return (name or "").replace(":", " ", 1)


def facts(result: Result) -> list[tuple[str, str]]:
    """Labelled lines for a report; only those that have something to say."""
    evidence = result.evidence
    memory = result.peak_memory if max(result.peak_memory or [0]) >= _LEAST_MEMORY else None
    lines = {
        "Speed-up": str(result.timing or "") * (str(result.timing) not in result.reason),
        "Why": result.explanation,
        "Growth": result.growth and " → ".join(result.growth),
        "Peak memory": memory and " → ".join(f"{size / 1e6:,.0f} MB" for size in memory),
        "Complexity": result.complexity and "{} → {}".format(*result.complexity),
        "Tested": tested(evidence) if evidence.inputs or evidence.tests else None,
        **dict(caveats(evidence)),
        **dict(concessions(evidence)),
        "To accept": result.waivers and f"`--allow {','.join(result.waivers)}`",
        "Written by": author(result.author),
        "Tokens": tokens(result),
        "Model error": result.model_error,
    }
    return [(label, words) for label, words in lines.items() if isinstance(words, str) and words]


def aside(whole: Result, entry: Result) -> str:
    """In place of a verdict, for an entry that had no part in the verdict on the whole."""
    if whole.kept and not entry.kept:
        return f"tried, and left as it was ({entry.verdict})"
    return "not at fault" * (entry.reason_code == "part-of-refused")


def by_search(entries: Sequence[Result]) -> list[list[Result]]:
    """The functions that one step changed share its candidates, which are shown once."""
    groups: dict[object, list[Result]] = {}
    for entry in entries:
        groups.setdefault((entry.kept and entry.attempts) or entry.target, []).append(entry)
    return list(groups.values())


def about_reproducer(reproducer: Reproducer) -> str:
    return (
        "This test passes on the original and fails on the patch. "
        f"`--emit-tests` writes it to `{reproducer.path}`."
    )


def share(step: "StepResult") -> str:
    if step.share is None:
        return ""
    return f"{step.share:.0%} of the gain" if round(step.share, 2) else "under 1% of the gain"


def step_facts(step: "StepResult") -> list[tuple[str, str]]:
    lines = [
        ("Speed-up", str(step.timing or "")),
        ("Changes", ", ".join(f"`{name}`" for name in step.changed)),
        ("Written by", author(step.author)),
        *((LEFT_OUT, fault) for fault in step.left_out),
    ]
    return [(label, text) for label, text in lines if text]


def about_profile(profile: ProfileResult) -> str:
    before, after = map(sampled, profile.seconds)
    return (
        f"Each function's own time, with the libraries that it calls, in one run of the "
        f"{profile.of}: {before} in all before, {after} after. These are samples of the "
        "wall clock, which only explain; the speed-up is timed apart."
    )


def profile_rows(profile: ProfileResult) -> list[tuple[str, tuple[float, float]]]:
    """With one more for the time that no row holds."""
    rows = [(f"`{row.function}`", row.seconds) for row in profile.rows]
    before, after = (
        total - sum(row.seconds[side] for row in profile.rows)
        for side, total in enumerate(profile.seconds)
    )
    return rows + [("all others", (before, after))] * (max(before, after) >= _LEAST_SAMPLED)


def sampled(seconds: float) -> str:
    return duration(seconds) if seconds >= _LEAST_SAMPLED else "–"


def origin(attempt: AttemptResult) -> str:
    return f"Round {attempt.round}, " * bool(attempt.round) + author(attempt.author)


def scores(critique: Critique) -> str:
    given = {
        "correctness": critique.correctness,
        "efficiency": critique.efficiency,
        "readability": critique.readability,
    }
    parts = [f"{aspect} {score}/10" for aspect, score in given.items() if score is not None]
    return f"The model's critique: {', '.join(parts) or 'no scores'}."


def finding(found: Finding) -> str:
    place = f", line {found.line}" if found.line else ""
    return f"{found.severity}{place}: {found.advice}"
