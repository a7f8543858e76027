"""Joins a review's suggestions into one patch, since each was judged only alone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from coderefine.github.remarks import Remark, fits
from coderefine.jobs.combine import combine
from coderefine.jobs.together import judge_together
from coderefine.judge.session import Session
from coderefine.options import Options
from coderefine.progress import Progress
from coderefine.report import markup
from coderefine.report.patch import patch
from coderefine.report.result import Result


def join(
    head: Path, remarks: Sequence[Remark], options: Options, progress: Progress
) -> tuple[list[Remark], str | None]:
    """The remarks, those in the patch marked as such, and the comment that holds it."""
    gains = [remark for remark in remarks if remark.kind == "faster"]
    if len(gains) < 2:
        return list(remarks), None
    before = {remark.target.file.path: remark.target.file.data for remark in gains}
    with Session(head, options, progress=progress) as session:
        results = judge_together(session, before, [x.result for x in gains], progress)
    return _describe(remarks, results)


def _describe(remarks: Sequence[Remark], results: Sequence[Result]) -> tuple[list[Remark], str]:
    """`results` say which of the gains stand beside each other."""
    kept = {result.target for result in results if result.kept}
    members = [x for x in remarks if x.kind == "faster" and x.target.id in kept]
    warnings = [
        markup.text(f"Do not take the suggestion for `{x.target}` with the others. {x.reason}")
        for x in results
        if not x.kept
    ]
    heading = "### coderefine: the suggestions together"
    if len(members) < 2:
        return list(remarks), "\n\n".join([heading, *warnings])
    gains = "\n".join(f"- {markup.text(f'`{x.target.id}`: {x.timing}')}" for x in members)
    words = "These were judged together too. Each speed-up was measured alone."
    parts = [heading, words, gains, *warnings]
    diff = _diff(members)
    whole = "\n\n".join([*parts, "For `git apply`, at the repository's top:", diff or ""])
    if not diff or not fits(whole):
        return list(remarks), "\n\n".join([*parts, "Their patch cannot be shown in a comment."])
    return [replace(x, in_patch=x in members) for x in remarks], whole


def _diff(members: Sequence[Remark]) -> str | None:
    """None unless the text of a comment can carry the very bytes that were judged."""
    before = {remark.target.file.path: remark.target.file.data for remark in members}
    after = combine(before, [remark.result for remark in members])
    prefix = members[0].prefix
    old, new = ({prefix + path: side[path] for path in after} for side in (before, after))
    data = patch(old, new)
    block = markup.block("diff", data.decode(errors="replace"))
    return block if data in block.encode() else None
