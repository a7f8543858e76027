"""The original beside the candidate, with the changed lines and each line's share of the time."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from coderefine.judge.verdict import HotLine
from coderefine.report.elements import Html, tag
from coderefine.report.result import Result


def side_by_side(result: Result) -> Html:
    old, new = (code.removesuffix("\n").split("\n") for code in (result.original, result.code))
    heat = _heat(old, result.original_hot_lines), _heat(new, result.hot_lines)
    heads = [tag("th", "Original", colspan=2)]
    if not result.code:
        rows = [tag("tr", *_cells(old, n, heat[0], "")) for n in range(len(old))]
    else:
        heads.append(tag("th", "Kept" if result.kept else "Refused candidate", colspan=2))
        rows = []
        for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            marks = ("", "") if change == "equal" else ("removed", "added")
            rows += [
                tag("tr", *_cells(old, i, heat[0], marks[0]), *_cells(new, j, heat[1], marks[1]))
                for i, j in zip_longest(range(a, b), range(c, d))
            ]
    columns = [tag("colgroup", class_=name) for _ in heads for name in ("narrow", "wide")]
    caption = "Percentages are each line's share of its own version's time."
    return tag(
        "table",
        tag("caption", caption) if any(heat) else None,
        *columns,
        tag("tr", *heads),
        *rows,
        class_="sides",
    )


def _heat(lines: list[str], hot_lines: Sequence[HotLine]) -> dict[int, HotLine]:
    """Hot lines are numbered in a file, and the code is cut out of it; their text ties the two."""
    places = {
        hot: [n for n, line in enumerate(lines) if line.strip().startswith(hot.text.strip())]
        for hot in hot_lines
        if hot.text.strip()
    }
    offsets = Counter(hot.line - n for hot, found in places.items() for n in found)
    offset = max(offsets, key=offsets.__getitem__, default=0)
    return {
        min((abs(hot.line - offset - n), n) for n in found)[1]: hot
        for hot, found in places.items()
        if found
    }


def _cells(lines: list[str], number: int | None, heat: dict[int, HotLine], mark: str) -> list[Html]:
    if number is None:
        return [tag("td", class_="gap"), tag("td", class_="gap")]
    gauge = tag("td", class_="heat")
    if hot := heat.get(number):
        share = f"{hot.share:.0%}"
        title = f"ran {hot.hits:,} times"
        gauge = tag("td", share, class_="heat", style=f"--share: {share}", title=title)
    return [gauge, tag("td", lines[number], class_=f"code {mark}".strip())]
