"""Results as one HTML file that needs no script and no network."""

from collections.abc import Sequence
from importlib import resources

from coderefine.judge.verdict import KEPT, Speedup
from coderefine.report import words
from coderefine.report.elements import Html, prose, tag
from coderefine.report.plot import plot
from coderefine.report.result import AttemptResult, Result
from coderefine.report.sides import side_by_side

_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>coderefine report</title>
"""


def render_html(results: Sequence[Result]) -> str:
    results = words.ranked(results)
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    body = tag(
        "main",
        tag("h1", "coderefine report"),
        tag("p", words.tally(results), class_="quiet"),
        _overview(results) if results else None,
        *(_section(number, result) for number, result in enumerate(results, 1)),
    )
    return f"{_HEAD}<style>\n{style}</style>\n{body}\n</html>\n"


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Html:
    head = tag("tr", *(tag("th", name) for name in heads))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body, class_="list"), class_="scroll")


def _badge(verdict: str) -> Html:
    unsure = verdict in ("not-faster", "unproven", "skipped")
    mood = "kept" if verdict in KEPT else "unsure" if unsure else "wrong"
    return tag("span", verdict, class_=f"badge {mood}")


def _speedup(timing: Speedup | None) -> Html:
    ratio, _, rest = str(timing or "").partition(" ")
    return tag("span", tag("strong", ratio), " ", tag("span", rest, class_="quiet"))


def _overview(results: Sequence[Result]) -> Html:
    rows = [
        [
            tag("a", tag("code", result.target), href=f"#target-{number}"),
            _badge(result.verdict),
            _speedup(result.timing),
            words.author(result.author),
        ]
        for number, result in enumerate(results, 1)
    ]
    return _table(["Target", "Verdict", "Speed-up", "Written by"], rows)


def _section(number: int, result: Result) -> Html:
    facts = [
        x for label, fact in words.facts(result) for x in (tag("dt", label), prose("dd", fact))
    ]
    return tag(
        "section",
        tag("h2", tag("code", result.target), " ", _badge(result.verdict)),
        prose("p", result.reason),
        result.counterexample and tag("pre", result.counterexample),
        *(tag("pre", f"{test.name}\n{test.message}") for test in result.failed_tests),
        side_by_side(result) if result.original else None,
        tag("div", tag("dl", *facts), plot(result.classes), class_="evidence"),
        _classes(result.classes) if result.classes else None,
        tag("h3", "Candidates") if result.attempts else None,
        *map(_attempt, result.attempts),
        id=f"target-{number}",
    )


def _classes(classes: Sequence[Speedup]) -> Html:
    rows = [
        [_speedup(x), words.duration(x.original_seconds), words.duration(x.candidate_seconds)]
        for x in classes
    ]
    return _table(["Speed-up", "Original, a call", "Candidate, a call"], rows)


def _attempt(attempt: AttemptResult) -> Html:
    critique = attempt.critique
    findings = [prose("li", words.finding(x)) for x in critique.findings] if critique else []
    return tag(
        "details",
        tag("summary", words.origin(attempt), " ", _badge(attempt.verdict)),
        prose("p", attempt.reason),
        attempt.counterexample and tag("pre", attempt.counterexample),
        tag("pre", attempt.code),
        tag("p", words.scores(critique)) if critique else None,
        tag("ul", *findings) if findings else None,
        open="" if attempt.counterexample or critique else None,
    )
