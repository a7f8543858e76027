"""`coderefine review`: the pull-request bot."""

import argparse
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine.cli.arguments import add_settings, options_from
from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.progress import Progress
from coderefine.project import settings

if TYPE_CHECKING:
    from coderefine.github.audience import Audience
    from coderefine.github.commits import Commits
    from coderefine.github.pull import Pull
    from coderefine.github.remarks import Remark
    from coderefine.github.trigger import Claim

MIN_SPEEDUP = 1.5
_MIN_SAVING = settings.Setting(
    "min_saving", "SECONDS", "the least time that a gain must save on one call", float
)
_MAX_COMMENTS = settings.Setting("max_comments", "N", "the most to post", int, low=1, high=30)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to review (default: the Actions event)").add_argument
    add("--repo", metavar="OWNER/NAME", help="the repository on GitHub")
    add("--pr", type=int, metavar="NUMBER", help="its pull request")
    add("--base", metavar="REF", help="instead, review HEAD against this branch, without GitHub")
    add = parser.add_argument_group("judging the pull request's own patch").add_argument
    add("--verify", action="store_true", help="post a verdict on it, and no suggestions")
    for flag, claim in (("--verify-on", "it is faster"), ("--verify-same-on", "it is the same")):
        words = f"labels or title prefixes for which to also judge whether {claim}"
        add(flag, action="append", default=[], metavar="LIST", help=words)
    add("--check", action="store_true", help="exit with 1 if it is judged and not kept")
    add = parser.add_argument_group("output").add_argument
    add("--dry-run", action="store_true", help="print the review, and post nothing")
    add("--sarif", metavar="FILE", help="also write it for code scanning or reviewdog")
    for limit, default in ((_MIN_SAVING, "0.0001"), (_MAX_COMMENTS, "5")):
        words = f"{limit.help} (default: {default})"
        add(f"--{limit.key}", metavar=limit.metavar, default=default, help=words)
    words = f"the least gain worth a comment (default: {MIN_SPEEDUP})"
    add("--min-speedup", metavar="X", help=words)
    judging = [x for x in settings.JUDGING if x.name != "min_speedup"]
    search = [x for x in settings.SEARCH if x.name not in ("goal", "start", "climb_seconds")]
    add_settings(parser, "judging", (settings.SAME, *judging, settings.EXCLUDE, settings.TOP))
    add_settings(parser, "running the project", settings.RUNNING)
    add_settings(parser, "the model", settings.FUNCTION_MODEL)
    add_settings(parser, "the search", search)


def run(args: argparse.Namespace) -> int:
    from coderefine.github import pull as pulls
    from coderefine.github.audience import MOVED, Printout, PullRequest
    from coderefine.github.client import Client
    from coderefine.project.git import commit_of
    from coderefine.project.paths import find_root
    from coderefine.report.live import show_progress

    root = find_root()
    _check_flags(args, root)
    with show_progress() as progress:
        if args.base is not None:
            base, head = commit_of(root, args.base), commit_of(root, "HEAD")
            audience: Audience = Printout()
            refused = _work(args, root, base, head, None, audience, progress)
        else:
            repository, number, announced = pulls.identify(args.repo, args.pr)
            with closing(Client.from_environment(progress)) as client:
                if not client.has_token and not args.dry_run:
                    raise CoderefineError("Posting needs GITHUB_TOKEN; set it, or use --dry-run.")
                pull = pulls.fetch(client, repository, number)
                audience = PullRequest(client, pull, progress, dry_run=args.dry_run)
                if announced in (None, pull.head):
                    refused = _work(args, root, pull.base, pull.head, pull, audience, progress)
                else:
                    _write_sarif(args, [])
                    audience.printed.append(MOVED)
                    refused = False
    print("\n\n".join(dict.fromkeys(audience.printed)))
    return 1 if args.check and refused else 0


def _check_flags(args: argparse.Namespace, root: Path) -> None:
    from coderefine.project import outputs

    for limit in (_MIN_SAVING, _MAX_COMMENTS):
        setattr(args, limit.name, limit.parse(getattr(args, limit.name), f"--{limit.key}"))
    triggers = args.verify_on or args.verify_same_on
    if args.base is not None and (args.repo or args.pr is not None):
        raise CoderefineError("--base reviews without GitHub; give it no --repo or --pr.")
    if args.base is not None and triggers and not args.verify:
        raise CoderefineError("With --base there is no label or title to go by; use --verify.")
    if args.same and not args.verify:
        raise CoderefineError("--same is about the pull request's own patch; add --verify.")
    if args.check and not (args.verify or triggers):
        raise CoderefineError("--check needs a verdict; add --verify or --verify-on.")
    if args.sarif and _is_linked(root, args.sarif):
        raise CoderefineError(f"{args.sarif} goes through a link; name an ordinary file.")
    outputs.check_paths({outputs.SARIF: args.sarif, outputs.RECORDING: args.record})


def _work(
    args: argparse.Namespace,
    root: Path,
    base: str,
    head: str,
    pull: "Pull | None",
    audience: "Audience",
    progress: Progress,
) -> bool:
    """Whether the change was judged and refused."""
    from coderefine.github import job
    from coderefine.github.commits import open_commits, without_secrets
    from coderefine.github.trigger import Claim
    from coderefine.project.workload import workload_argv

    fetch = f"git fetch origin pull/{pull.number}/head {base}" if pull else "git fetch --unshallow"
    hint = f"check out with `fetch-depth: 0`, or run `{fetch}`"
    with open_commits(root, base, head, fetch_hint=hint) as commits:
        options = options_from(args, root, progress, pyproject=commits.pyproject())
        if options.workload:
            workload_argv(commits.head, options.workload)
        options = replace(options, goal="speed", start=None)
        if pull:
            options = without_secrets(options, progress, from_fork=pull.from_fork)
        refused = False
        if claim := _claim(args, pull, options):
            judgement = job.judge(
                root, commits, replace(options, same=claim is Claim.SAME), progress
            )
            refused = judgement.refused
            _write_summary(judgement.comment + "\n\n")
            # At once, as the search for suggestions may be long, or fail.
            audience.tell_verdict(commits.prefix, judgement.comment)
        elif args.verify_on or args.verify_same_on:
            audience.tell_verdict(commits.prefix, None)
        if args.verify:
            _write_sarif(args, [])
        else:
            _review(args, root, commits, options, audience, progress)
    return refused


def _claim(args: argparse.Namespace, pull: "Pull | None", options: Options) -> "Claim | None":
    from coderefine.github.trigger import Claim, claim_of

    claim = claim_of(pull, args.verify_on, args.verify_same_on) if pull else None
    if args.verify and (args.same or not claim):
        return Claim.SAME if options.same else Claim.FASTER
    return claim


def _review(
    args: argparse.Namespace,
    root: Path,
    commits: "Commits",
    options: Options,
    audience: "Audience",
    progress: Progress,
) -> None:
    from coderefine.github import job

    if not args.min_speedup:
        options = replace(options, min_speedup=max(options.min_speedup, MIN_SPEEDUP))
    review = job.review(
        root, commits, options, progress, min_saving=args.min_saving, max_comments=args.max_comments
    )
    _write_sarif(args, review.found)
    _write_summary(review.summary)
    audience.tell_review(commits.prefix, review.posted, review.general)


def _write_summary(text: str) -> None:
    if page := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(page, "a", encoding="utf-8") as stream:
            stream.write(text)


def _is_linked(root: Path, path: str) -> bool:
    """A pull request can put a link where its workflow is known to write."""
    inside = Path(os.path.abspath(path))
    return inside.is_relative_to(root) and Path(os.path.realpath(path)) != inside


def _write_sarif(args: argparse.Namespace, remarks: list["Remark"]) -> None:
    from coderefine.github.sarif import sarif
    from coderefine.project.write import write

    if args.sarif:
        write(Path(args.sarif), sarif(remarks))
