"""A result's facts in words, the same in every format."""

from collections.abc import Sequence

from coderefine.judge.verdict import Evidence
from coderefine.report.result import AttemptResult, Result
from coderefine.report.text import count
from coderefine.result import Critique, Finding


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"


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
        "Left out": _some(left_out),
        "Also edits": _some(evidence.edited),
        "Private": _some(evidence.leads) + " changed, below the surface" * bool(evidence.leads),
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


def _some(items: Sequence[str], shown: int = 5) -> str:
    more = f"; and {len(items) - shown:,} more" if len(items) > shown else ""
    return "; ".join(items[:shown]) + more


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
    # Memory is counted in large steps, so small figures are noise.
    memory = result.peak_memory if max(result.peak_memory or [0]) >= 2e6 else None
    tokens = result.prompt_tokens + result.completion_tokens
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
        "Tokens": tokens and f"{tokens:,} ({result.completion_tokens:,} written)",
        "Model error": result.model_error,
    }
    return [(label, words) for label, words in lines.items() if isinstance(words, str) and words]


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
