"""Turns what was measured into findings, and findings into lines for a prompt."""

from collections.abc import Iterable, Iterator, Sequence

from coderefine import rules
from coderefine.judge.verdict import Baseline, HotLine, Verdict
from coderefine.options import Options
from coderefine.refine import simplicity
from coderefine.refine.proposers import outcomes
from coderefine.refine.step import Step
from coderefine.result import Finding
from coderefine.source.target import Target

WRONG = ("invalid", "tests-fail", "differs", "crashed", "unproven", "skipped")
# All that `--feedback generic` says, by goal.
GENERIC = {
    "speed": "It could be faster. Improve its efficiency.",
    "readability": "It could be easier to read. Improve its readability.",
}
_HOT = 0.2  # of the target's time
_MILD_GROWTH = ("constant", "logarithmic", "linear", "n log n")
_TOLERATED_RISE = 2  # in complexity, for the sake of speed
_READABLE_NESTING = 2
_READABLE_COMPLEXITY = 5
_LONGEST = 500  # characters of one quoted value or message


def of_original(target: Target, baseline: Baseline, options: Options) -> tuple[Finding, ...]:
    if options.goal == "readability":
        return tuple(_unreadable(target))
    static = rules.findings(target) if options.rules else []
    return (*static, *_costs(baseline.hot_lines, baseline.growth))


def of_candidate(
    original: Target, version: Target, verdict: Verdict, options: Options
) -> tuple[Finding, ...]:
    """A wrong candidate has exactly one major finding from the judge, however it went wrong."""
    if verdict.name in WRONG:
        return (_measured(verdict.name, fault(verdict), "major"),)
    found = [] if verdict.kept else [_measured(verdict.name, verdict.reason)]
    if options.goal == "readability":
        return (*found, *_unreadable(version))
    found += rules.findings(version) if options.rules else []
    found += _costs(verdict.hot_lines, verdict.growth[1] if verdict.growth else None)
    old = simplicity.alone(original).complexity
    new = simplicity.measures(original, version).complexity
    if new > old + _TOLERATED_RISE:
        found.append(_measured("complexity", f"Complexity rose from {old} to {new}; simplify it."))
    return tuple(found)


def _measured(kind: str, advice: str, severity: str = "minor", line: int | None = None) -> Finding:
    return Finding(line, kind, severity, advice, measured=True)


def fault(verdict: Verdict) -> str:
    parts = []
    if example := verdict.counterexample:
        parts.append(
            f"It differs from the original in {example.aspect}, here:\n{_clip(example.call)}\n"
            f"original: {_clip(example.original)}\nthis attempt: {_clip(example.candidate)}"
        )
    parts += [f"The test {x.name} fails: {_clip(x.message)}" for x in verdict.failed_tests[:2]]
    return "\n".join(parts or [_clip(outcomes.reason(verdict)), *outcomes.remedy(verdict)])


def _clip(text: str) -> str:
    text = text.strip()
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 100]} … {text[-100:]}"


def hottest(lines: Iterable[HotLine]) -> list[HotLine]:
    return sorted((x for x in lines if x.share >= _HOT), key=lambda x: -x.share)[:2]


def _costs(lines: Iterable[HotLine], growth: str | None) -> Iterator[Finding]:
    # One finding for all of them: every function has hot lines, and each finding costs a point.
    if hot := hottest(lines):
        first, *others = hot
        advice = f"It has {first.hits:,} hits and takes {first.share:.0%} of the time."
        for line in others:
            advice += f" `{line.text.strip()}` has {line.hits:,} and takes {line.share:.0%}."
        yield _measured("hot line", advice, line=first.line)
    if growth and growth not in _MILD_GROWTH:
        yield _measured("growth", f"Time is {growth} in the input's size; avoid repeating work.")


def _unreadable(version: Target) -> Iterator[Finding]:
    found = simplicity.alone(version)
    if found.nesting > _READABLE_NESTING:
        advice = f"Blocks nest {found.nesting} deep; return early or join conditions."
        yield _measured("nesting", advice)
    if found.complexity > _READABLE_COMPLEXITY:
        yield _measured("complexity", f"Complexity is {found.complexity}; use fewer branches.")
    if found.poor_names:
        advice = f"{found.poor_names} local names say nothing; name them for what they hold."
        yield _measured("names", advice)


def outcome(original: Target, step: Step) -> str:
    """The verdict in one line."""
    verdict = step.verdict
    words = f"Verdict: {verdict.name}"
    if verdict.name in WRONG or not step.version:
        return f"{words}."
    if verdict.speedup:
        words += f", at {verdict.speedup.ratio:.3g}x the original's speed"
    old = simplicity.alone(original).complexity
    new = simplicity.measures(original, step.version).complexity
    return f"{words}. Complexity {new} (original {old})."


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Measured before opinion, then major before minor, without repeats."""
    unique: dict[tuple[int | None, str], Finding] = {}
    for finding in sorted(findings, key=lambda x: (not x.measured, x.severity != "major")):
        unique.setdefault((finding.line, finding.advice), finding)
    return list(unique.values())


def listing(findings: Iterable[Finding], version: Target) -> str:
    items = []
    for finding in findings:
        place, advice = at_line(finding, version.file.lines), finding.advice.replace("\n", "\n  ")
        items.append(f"- {finding.severity}, {finding.kind}{place}: {advice}")
    return "\n".join(items)


def at_line(finding: Finding, lines: Sequence[str]) -> str:
    """Lines are quoted rather than numbered, because models count badly."""
    line = finding.line
    return f" at `{lines[line - 1].strip()}`" if line and line <= len(lines) else ""
