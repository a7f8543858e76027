"""A unified diff in HTML: a table for each file, with both versions' line numbers."""

import re
from collections.abc import Iterator

from coderefine.report.elements import Html, tag
from coderefine.report.text import count

# With the hunk's mark, so that removing "-- a" and adding "++ b" seldom passes for a heading.
_FILE = re.compile(r"^--- (?:a/)?(.*?)\t?\n\+\+\+ (?:b/)?(.*?)\t?\n(?=@@ -\d)", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")
_MARKS = {"+": "added", "-": "removed"}
_NO_FILE = "/dev/null"
_MOST_LINES = 2000  # of one file: a lock file or data would swamp the page


def unified(diff: str) -> Html:
    unread, *parts = _FILE.split(diff)
    files = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return tag("div", unread and tag("pre", unread), *(_file(*file) for file in files))


def _file(old: str, new: str, hunks: str) -> Html:
    lines = hunks.removesuffix("\n").split("\n")
    added, removed = (sum(line.startswith(mark) for line in lines) for mark in "+-")
    heading = tag(
        "div",
        tag("code", old if new == _NO_FILE else new),
        " (new)" * (old == _NO_FILE) + " (removed)" * (new == _NO_FILE),
        tag("span", f" +{added:,}", class_="kept"),
        tag("span", f" -{removed:,}", class_="wrong"),
        class_="heading",
    )
    shown = [] if "\0" in hunks else lines[:_MOST_LINES]
    hidden = len(lines) - len(shown)
    return tag(
        "div",
        heading,
        tag("table", *_rows(shown)),
        tag("div", f"{count(hidden, 'line')} not shown", class_="heading") if hidden else None,
        class_="diff",
    )


def _rows(lines: list[str]) -> Iterator[Html]:
    old = new = 0
    for at, line in enumerate(lines):
        mark, text = line[:1], line[1:].removesuffix("\r")
        if hunk := _HUNK.match(line):
            old, new = map(int, hunk.groups())
            if at:
                yield _row("", "", tag("td", "⋯", class_="code gap"))
        elif mark == "\\":  # "No newline at end of file"
            yield _row("", "", tag("td", text.strip(), class_="code gap"))
        else:
            is_old, is_new = mark != "+", mark != "-"
            code = tag("td", text, class_=f"code {_MARKS.get(mark, '')}".strip())
            yield _row(str(old) * is_old, str(new) * is_new, code)
            old, new = old + is_old, new + is_new


def _row(old: str, new: str, code: Html) -> Html:
    return tag("tr", tag("td", old, class_="number"), tag("td", new, class_="number"), code)
