"""`coderefine review`: the pull-request bot."""

import argparse
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine.cli.arguments import add_settings, options_from
from coderefine.errors import CoderefineError
from coderefine.progress import Event, Progress
from coderefine.project import settings

if TYPE_CHECKING:
    from coderefine.github.client import Client
    from coderefine.github.pull import Pull
    from coderefine.github.remarks import Remark

MIN_SPEEDUP = 1.5
_MIN_SAVING = settings.Setting(
    "min_saving", "SECONDS", "the least time that a gain must save on one call", float
)
_MAX_COMMENTS = settings.Setting("max_comments", "N", "the most to post", int, low=1, high=30)
_MOVED = "The pull request has a newer commit, so nothing is posted; its own run will review it."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to review (default: the Actions event)").add_argument
    add("--repo", metavar="OWNER/NAME", help="the repository on GitHub")
    add("--pr", type=int, metavar="NUMBER", help="its pull request")
    add("--base", metavar="REF", help="instead, review HEAD against this branch, without GitHub")
    add = parser.add_argument_group("output").add_argument
    add("--dry-run", action="store_true", help="print the review, and post nothing")
    add("--sarif", metavar="FILE", help="also write it for code scanning or reviewdog")
    for limit, default in ((_MIN_SAVING, "0.0001"), (_MAX_COMMENTS, "5")):
        words = f"{limit.help} (default: {default})"
        add(f"--{limit.key}", metavar=limit.metavar, default=default, help=words)
    words = f"the least gain worth a comment (default: {MIN_SPEEDUP})"
    add("--min-speedup", metavar="X", help=words)
    judging = [x for x in settings.JUDGING if x.name != "min_speedup"]
    search = [x for x in settings.SEARCH if x.name not in ("goal", "start")]
    add_settings(parser, "judging", (*judging, settings.EXCLUDE, settings.TOP))
    add_settings(parser, "running the project", settings.RUNNING)
    add_settings(parser, "the model", settings.MODEL)
    add_settings(parser, "the search", search)


def run(args: argparse.Namespace) -> int:
    from coderefine.github import pull as pulls
    from coderefine.github.client import Client
    from coderefine.project import outputs
    from coderefine.project.git import commit_of
    from coderefine.project.paths import find_root
    from coderefine.report.live import show_progress

    for limit in (_MIN_SAVING, _MAX_COMMENTS):
        setattr(args, limit.name, limit.parse(getattr(args, limit.name), f"--{limit.key}"))
    if args.base is not None and (args.repo or args.pr is not None):
        raise CoderefineError("--base reviews without GitHub; give it no --repo or --pr.")
    root = find_root()
    if args.sarif and _is_linked(root, args.sarif):
        raise CoderefineError(f"{args.sarif} goes through a link; name an ordinary file.")
    outputs.check_paths({outputs.SARIF: args.sarif, outputs.RECORDING: args.record})
    with show_progress() as progress:
        if args.base is not None:
            base, head = commit_of(root, args.base), commit_of(root, "HEAD")
            _, remarks = _review(args, root, base, head, None, progress)
            hunks = {x.path: [range(1, len(x.target.file.lines) + 1)] for x in remarks}
            printed = _as_text(remarks, hunks)
        else:
            repository, number, announced = pulls.identify(args.repo, args.pr)
            with closing(Client.from_environment(progress)) as client:
                if not client.has_token and not args.dry_run:
                    raise CoderefineError("Posting needs GITHUB_TOKEN; set it, or use --dry-run.")
                pull = pulls.fetch(client, repository, number)
                if announced in (None, pull.head):
                    printed = _review_pull(args, root, client, pull, progress)
                else:
                    _write_sarif(args, [])
                    printed = _MOVED
    print(printed)
    return 0


def _review_pull(
    args: argparse.Namespace, root: Path, client: "Client", pull: "Pull", progress: Progress
) -> str:
    from coderefine.github.client import Refused
    from coderefine.github.post import Moved, Poster
    from coderefine.github.pull import hunks
    from coderefine.github.review import as_text, place
    from coderefine.report.text import count

    prefix, remarks = _review(args, root, pull.base, pull.head, pull, progress)
    comments = place(remarks, hunks(client, pull) if remarks else {})
    if args.dry_run:
        return as_text(comments)
    try:
        Poster(client, pull, prefix).post(comments)
    except Moved:
        return _MOVED
    except Refused as refusal:
        if refusal.status != 403:
            raise
        # Forks and Dependabot get a read-only token, which is no reason to fail their checks.
        why = "A fork's token cannot comment." if pull.from_fork else str(refusal)
        progress(Event(note=f"Nothing was posted. {why}"))
        return as_text(comments)
    if not comments:
        return as_text(comments)
    return f"{pull.repository}#{pull.number} has {count(len(comments), 'comment')} from coderefine."


def _as_text(remarks: list["Remark"], hunks: dict[str, list[range]]) -> str:
    from coderefine.github.review import as_text, place

    return as_text(place(remarks, hunks))


def _review(
    args: argparse.Namespace,
    root: Path,
    base: str,
    head: str,
    pull: "Pull | None",
    progress: Progress,
) -> tuple[str, list["Remark"]]:
    """Judge the change, and write the files. Returns the project's folder and what to post."""
    from coderefine.github.commits import open_commits, without_secrets
    from coderefine.github.examine import examine
    from coderefine.github.remarks import noticeable
    from coderefine.github.review import summary
    from coderefine.project.workload import workload_argv
    from coderefine.report.words import duration

    fetch = f"git fetch origin pull/{pull.number}/head {base}" if pull else "git fetch --unshallow"
    hint = f"check out with `fetch-depth: 0`, or run `{fetch}`"
    with open_commits(root, base, head, fetch_hint=hint) as commits:
        options = options_from(args, root, progress, pyproject=commits.pyproject())
        if options.workload:
            workload_argv(commits.head, options.workload)
        least = options.min_speedup if args.min_speedup else max(options.min_speedup, MIN_SPEEDUP)
        options = replace(options, goal="speed", same=False, start=None, min_speedup=least)
        if pull:
            options = without_secrets(options, progress, from_fork=pull.from_fork)
        examination = examine(root, commits, options, progress)
    remarks = noticeable(examination.remarks, least, args.min_saving)
    for remark in examination.remarks:
        if remark.key not in {each.key for each in remarks}:
            words = f"No comment: it saves {duration(remark.seconds)} a call, under --min-saving."
            examination.log.append((remark.target.id, words))
    for target, words in examination.log:
        progress(Event(note=f"{target}: {words}"))
    if len(remarks) > args.max_comments:
        progress(Event(note=f"Only {args.max_comments} of {len(remarks)} comments are made."))
    _write_sarif(args, remarks)
    if page := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(page, "a", encoding="utf-8") as stream:
            stream.write(summary(remarks, examination.log))
    return commits.prefix, remarks[: args.max_comments]


def _is_linked(root: Path, path: str) -> bool:
    """A pull request can put a link where its workflow is known to write."""
    inside = Path(os.path.abspath(path))
    return inside.is_relative_to(root) and Path(os.path.realpath(path)) != inside


def _write_sarif(args: argparse.Namespace, remarks: list["Remark"]) -> None:
    from coderefine.github.sarif import sarif
    from coderefine.project.write import write

    if args.sarif:
        write(Path(args.sarif), sarif(remarks))
