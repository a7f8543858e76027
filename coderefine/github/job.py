"""The two things that the bot does with a change: judge it, and look for more to gain."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from coderefine.github.commits import Commits, pin
from coderefine.github.examine import examine
from coderefine.github.joint import join
from coderefine.github.remarks import Remark, noticeable
from coderefine.github.review import summary
from coderefine.github.verdict import verdict_comment
from coderefine.jobs.base import verify_change
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.report.words import duration


@dataclass(frozen=True)
class Judgement:
    refused: bool
    comment: str


@dataclass(frozen=True)
class Review:
    found: list[Remark]  # all that are noticeable
    posted: list[Remark]
    general: dict[str, str | None]  # comments on the whole change, by subject; None withdraws one
    summary: str


def judge(root: Path, commits: Commits, options: Options, progress: Progress) -> Judgement:
    options = pin(options, root, commits, progress)
    patch = verify_change(commits.head, commits.change, options, progress).patch
    command = ["coderefine", "verify", "--base", commits.start[:12]]
    command += ["--same"] if options.same else []
    command += ["--workload", options.workload] if options.workload else []
    comment = verdict_comment(patch, commits.head_commit, shlex.join(command))
    return Judgement(refused=patch is not None and not patch.kept, comment=comment)


def review(
    root: Path,
    commits: Commits,
    options: Options,
    progress: Progress,
    *,
    min_saving: float,
    max_comments: int,
) -> Review:
    options = replace(options, same=False)
    examination = examine(root, commits, options, progress)
    found = noticeable(examination.remarks, options.min_speedup, min_saving)
    for remark in examination.remarks:
        if remark.key not in {each.key for each in found}:
            words = f"No comment: it saves {duration(remark.seconds)} a call, under --min-saving."
            examination.log.append((remark.target.id, words))
    for target, words in examination.log:
        progress(Event(note=f"{target}: {words}"))
    if len(found) > max_comments:
        progress(Event(note=f"Only {max_comments} of {len(found)} comments are made."))
    posted, patch = join(commits.head, found[:max_comments], examination.options, progress)
    general = {"workload": examination.slower_workload, "patch": patch}
    page = summary([*posted, *found[max_comments:]], examination.log, general.values())
    return Review(found, posted, general, page)
