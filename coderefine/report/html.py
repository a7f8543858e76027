"""Results as one HTML file that needs no script and no network."""

from collections.abc import Sequence
from importlib import resources

from coderefine.report import words
from coderefine.report.blocks import attempts, badge, evidence, reasons, reproducer, speedup, table
from coderefine.report.document import Document
from coderefine.report.elements import Html, tag
from coderefine.report.patch_page import patch_page
from coderefine.report.result import Result
from coderefine.report.sides import side_by_side

_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>coderefine report</title>
"""


def render_html(document: Document) -> str:
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    whole = document.patch
    parts = patch_page(whole, document) if whole else _targets(words.ranked(document.results))
    body = tag("main", tag("h1", "coderefine report"), *parts)
    return f"{_HEAD}<style>\n{style}</style>\n{body}\n</html>\n"


def _targets(results: Sequence[Result]) -> list[Html | None]:
    return [
        tag("p", words.tally(results), class_="quiet"),
        _overview(results) if results else None,
        *(_section(number, result) for number, result in enumerate(results, 1)),
    ]


def _overview(results: Sequence[Result]) -> Html:
    rows = [
        [
            tag("a", tag("code", result.target), href=f"#target-{number}"),
            badge(result.verdict),
            speedup(result.timing),
            words.author(result.author),
        ]
        for number, result in enumerate(results, 1)
    ]
    return table(["Target", "Verdict", "Speed-up", "Written by"], rows)


def _section(number: int, result: Result) -> Html:
    return tag(
        "section",
        tag("h2", tag("code", result.target), " ", badge(result.verdict)),
        *reasons(result),
        side_by_side(result) if result.original else None,
        *evidence(result),
        *reproducer(result),
        tag("h3", "Candidates") if result.attempts else None,
        *attempts(result),
        id=f"target-{number}",
    )
