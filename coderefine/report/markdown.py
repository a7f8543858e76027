"""Results as one Markdown document, for a pull request's description or a job's summary."""

from collections.abc import Iterator, Sequence

from coderefine.report import words
from coderefine.report.markup import block, cell, text
from coderefine.report.result import AttemptResult, Result


def render_markdown(results: Sequence[Result]) -> str:
    results = words.ranked(results)
    parts = ["# coderefine report", text(words.tally(results))]
    if results:
        rows = [[f"`{x.target}`", x.verdict, str(x.timing or "")] for x in results]
        parts.append(_table(["Target", "Verdict", "Speed-up"], rows))
    parts += [part for result in results for part in _result(result)]
    return "\n\n".join(parts) + "\n"


def _table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *([cell(x) for x in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _result(result: Result) -> Iterator[str]:
    yield "## " + text(f"`{result.target}`: {result.verdict}")
    yield text(result.reason)
    if result.diff:
        yield block("diff", result.diff)
    if result.counterexample:
        yield block("text", result.counterexample)
    for test in result.failed_tests:
        yield block("text", f"{test.name}\n{test.message}")
    if facts := words.facts(result):
        yield "\n".join(f"- **{label}:** {text(fact)}" for label, fact in facts)
    if len(result.classes) > 1:
        rows = [
            [str(x), words.duration(x.original_seconds), words.duration(x.candidate_seconds)]
            for x in result.classes
        ]
        yield _table(["Speed-up", "Original, a call", "Candidate, a call"], rows)
    if result.attempts:
        yield f"<details><summary>Candidates: {len(result.attempts)}</summary>"
        for attempt in result.attempts:
            yield from _attempt(attempt)
        yield "</details>"


def _attempt(attempt: AttemptResult) -> Iterator[str]:
    yield "### " + text(f"{words.origin(attempt)}: {attempt.verdict}")
    yield text(attempt.reason)
    if attempt.code:
        yield block("python", attempt.code)
    if attempt.counterexample:
        yield block("text", attempt.counterexample)
    if critique := attempt.critique:
        yield words.scores(critique)
        if critique.findings:
            yield "\n".join(f"- {text(words.finding(x))}" for x in critique.findings)
