"""The parts of a result in HTML, the same for a function and for a patch."""

from collections.abc import Iterator, Sequence

from coderefine.judge.verdict import LeftOut, Speedup
from coderefine.report import words
from coderefine.report.diffs import unified
from coderefine.report.elements import Html, prose, tag
from coderefine.report.patch import is_diff
from coderefine.report.plot import plot
from coderefine.report.result import AttemptResult, Result
from coderefine.report.text import count

_FEW_TESTS = 10  # more than these would push the rest of the page out of sight


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Html:
    head = tag("tr", *(tag("th", name) for name in heads))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body, class_="list"), class_="scroll")


def badge(verdict: str) -> Html:
    return tag("span", verdict, class_=f"badge {words.mood(verdict)}")


def speedup(timing: Speedup | None) -> Html:
    ratio, _, rest = str(timing or "").partition(" ")
    return tag("span", tag("strong", ratio), " ", tag("span", rest, class_="quiet"))


def pairs(lines: Sequence[tuple[str, str]]) -> Html:
    """Labelled facts; those with nothing to say are left out."""
    said = ((tag("dt", label), prose("dd", fact)) for label, fact in lines if fact)
    return tag("dl", *(part for pair in said for part in pair))


def reasons(result: Result) -> Iterator[Html]:
    yield prose("p", result.reason)
    if result.counterexample:
        yield tag("pre", result.counterexample)
    for test in result.failed_tests:
        yield tag("pre", f"{test.name}\n{test.message}")


def evidence(result: Result) -> Iterator[Html]:
    facts = [(label, fact) for label, fact in words.facts(result) if label != words.LEFT_OUT]
    has_table = result.classes not in ((), (result.timing,))
    if result.timing and not has_table:
        facts.insert(0, ("Time", words.per_call(result.timing)))
    yield tag("div", pairs(facts), plot(result.classes), class_="evidence")
    if has_table:
        yield table(*words.timings(result.classes, speedup))
    if result.evidence.left_out:
        yield _left_out(result.evidence.left_out)


def _left_out(tests: Sequence[LeftOut]) -> Html:
    rows = [
        [
            tag("span", tag("code", x.test), " ", badge("unproven") if x.blocks else None),
            prose("span", "; ".join(filter(None, [x.cause, x.remedy]))),
        ]
        for x in sorted(tests, key=lambda x: not x.blocks)
    ]
    return tag(
        "details",
        tag("summary", f"{count(len(tests), 'test')} left out, for not passing on the original"),
        table(["Test", "Cause"], rows),
        open="" if len(tests) <= _FEW_TESTS else None,
    )


def reproducer(result: Result) -> Iterator[Html]:
    if result.reproducer:
        yield tag("h3", "Reproducer")
        yield prose("p", words.about_reproducer(result.reproducer))
        yield tag("pre", result.reproducer.source)


def attempts(result: Result) -> Iterator[Html]:
    return map(_attempt, result.attempts)


def _attempt(attempt: AttemptResult) -> Html:
    critique = attempt.critique
    findings = [prose("li", words.finding(x)) for x in critique.findings] if critique else []
    return tag(
        "details",
        tag("summary", words.origin(attempt), " ", badge(attempt.verdict)),
        prose("p", attempt.reason),
        attempt.counterexample and tag("pre", attempt.counterexample),
        unified(attempt.code) if is_diff(attempt.code) else tag("pre", attempt.code),
        tag("p", words.scores(critique)) if critique else None,
        tag("ul", *findings) if findings else None,
        open="" if attempt.counterexample or critique else None,
    )
