"""Results as one Markdown document, for a pull request's description or a job's summary."""

from collections.abc import Iterator, Sequence

from coderefine.report import words
from coderefine.report.document import Document
from coderefine.report.markup import block, cell, text
from coderefine.report.patch import is_diff
from coderefine.report.profile import ProfileResult
from coderefine.report.result import AttemptResult, Result
from coderefine.report.steps import Salvaged, StepResult


def render_markdown(document: Document) -> str:
    whole = document.patch
    parts = _patch(whole, document) if whole else _targets(words.ranked(document.results))
    return "\n\n".join(["# coderefine report", *parts]) + "\n"


def _targets(results: Sequence[Result]) -> Iterator[str]:
    yield text(words.tally(results))
    if results:
        rows = [[f"`{x.target}`", x.verdict, str(x.timing or "")] for x in results]
        yield _table(["Target", "Verdict", "Speed-up"], rows)
    for result in results:
        yield from _result(f"`{result.target}`", result, result.diff)
        yield from _attempts(result)


def _patch(whole: Result, document: Document) -> Iterator[str]:
    yield from _result("The patch", whole)
    if document.steps:
        yield from ("## Steps", words.ABOUT_STEPS)
    for number, step in enumerate(document.steps, 1):
        yield from _step(number, step)
    if document.profile and document.profile.rows:
        yield from _profile(document.profile)
    if diff := document.diff():
        yield from ("## Diff", block("diff", diff))
    yield "## Functions"
    rows = [[f"`{x.target}`", words.aside(whole, x) or x.verdict] for x in document.results]
    yield _table(["Target", "Verdict"], rows)
    for first, *others in words.by_search(document.results):
        # Markdown is not read inside a summary, so the names stand above it.
        if first.attempts:
            yield text(", ".join(f"`{x.target}`" for x in (first, *others)))
        yield from _attempts(first)
    if document.salvaged:
        yield from _salvaged(document.salvaged)


def _table(heads: Sequence[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *([cell(x) for x in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _list(facts: Sequence[tuple[str, str]]) -> str:
    return "\n".join(f"- **{label}:** {text(fact)}" for label, fact in facts)


def _result(title: str, result: Result, diff: str | None = None) -> Iterator[str]:
    yield "## " + text(f"{title}: {result.verdict}")
    yield text(result.reason)
    if diff:
        yield block("diff", diff)
    if result.counterexample:
        yield block("text", result.counterexample)
    for test in result.failed_tests:
        yield block("text", f"{test.name}\n{test.message}")
    if facts := words.facts(result):
        yield _list(facts)
    if len(result.classes) > 1:
        yield _table(*words.timings(result.classes, str))
    if result.reproducer:
        yield text(words.about_reproducer(result.reproducer))
        yield block("python", result.reproducer.source)


def _step(number: int, step: StepResult) -> Iterator[str]:
    yield f"### Step {number}: {words.share(step)}".removesuffix(": ")
    yield text(step.reason)
    yield _list(words.step_facts(step))


def _profile(profile: ProfileResult) -> Iterator[str]:
    yield from ("## Profile", text(words.about_profile(profile)))
    rows = [[name, *map(words.sampled, pair)] for name, pair in words.profile_rows(profile)]
    yield _table(words.PROFILE_HEADS, rows)


def _salvaged(salvaged: Salvaged) -> Iterator[str]:
    yield from _result("Salvaged", salvaged.result, salvaged.result.diff)
    for fault in salvaged.faults:
        yield "### " + text(f"At fault, `{fault.change}`: {fault.verdict}")
        yield text(fault.reason)
        if fault.counterexample:
            yield block("text", fault.counterexample)


def _attempts(result: Result) -> Iterator[str]:
    if result.attempts:
        yield f"<details><summary>Candidates: {len(result.attempts)}</summary>"
        for attempt in result.attempts:
            yield from _attempt(attempt)
        yield "</details>"


def _attempt(attempt: AttemptResult) -> Iterator[str]:
    yield "### " + text(f"{words.origin(attempt)}: {attempt.verdict}")
    yield text(attempt.reason)
    if attempt.code:
        yield block("diff" if is_diff(attempt.code) else "python", attempt.code)
    if attempt.counterexample:
        yield block("text", attempt.counterexample)
    if critique := attempt.critique:
        yield words.scores(critique)
        if critique.findings:
            yield "\n".join(f"- {text(words.finding(x))}" for x in critique.findings)
