"""Lays remarks out as a review: comments on the diff, and what has no place there."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from coderefine.github.placement import anchor, within_one
from coderefine.github.remarks import MAX_BODY_BYTES, Remark, fits
from coderefine.report import markup

_MAX_LOG_LINES = 200
_NOTHING = "Nothing worth a comment was found."


@dataclass(frozen=True)
class Comment:
    remark: Remark
    lines: range | None  # None where the diff shows no line of the function
    body: str


def place(remarks: Sequence[Remark], hunks: Mapping[str, Sequence[range]]) -> list[Comment]:
    return [_place(remark, hunks.get(remark.path, ())) for remark in remarks]


def _place(remark: Remark, hunks: Sequence[range]) -> Comment:
    change = remark.replacement()
    if change and within_one(change.lines, hunks) and fits(body := remark.body(suggest=change)):
        return Comment(remark, change.lines, body)
    line = anchor(remark.lines, hunks)
    return Comment(remark, range(line, line + 1) if line else None, remark.body())


def in_sequence(remarks: Sequence[Remark]) -> str:
    """Remarks one after another, for where no suggestion can be accepted."""
    room = MAX_BODY_BYTES // max(1, len(remarks))
    parts = []
    for remark in remarks:
        heading = _heading(remark.path, remark.lines[:1])
        parts.append(heading + remark.body(room=room - len(heading.encode()) - 2))
    while not fits("\n\n".join(parts)):
        parts.pop()
    return "\n\n".join(parts)


def as_text(comments: Sequence[Comment], general: Iterable[str | None]) -> str:
    """What `--dry-run` prints."""
    parts = (_heading(x.remark.path, x.lines or x.remark.lines[:1]) + x.body for x in comments)
    return "\n\n".join([*parts, *filter(None, general)]) or _NOTHING


def summary(
    remarks: Sequence[Remark], log: Sequence[tuple[str, str]], general: Iterable[str | None]
) -> str:
    """For the job's page: the remarks, and what came of every function."""
    lines = [f"- {markup.text(f'`{target}`: {words}')}" for target, words in log[:_MAX_LOG_LINES]]
    if len(log) > _MAX_LOG_LINES:
        lines.append(f"- and {len(log) - _MAX_LOG_LINES:,} more")
    found = "\n\n".join(filter(None, [in_sequence(remarks), *general])) or _NOTHING
    details = ["### Functions examined", "\n".join(lines)] if lines else []
    return "\n\n".join(["## coderefine", found, *details]) + "\n"


def _heading(path: str, lines: range) -> str:
    place = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]}–{lines[-1]}"
    return f"### {markup.text(f'`{path}`')}, {place}\n\n"
