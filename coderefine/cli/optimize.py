"""`coderefine optimize`: the main job."""

import argparse
import re
from typing import TYPE_CHECKING

from coderefine.cli.arguments import add_settings, options_from
from coderefine.cli.outputs import add_outputs, check_outputs, deliver, printing_if_cut_short, say
from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.project import settings

if TYPE_CHECKING:
    from coderefine.jobs.outcome import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH[::NAME]]... [options]"
    add = parser.add_argument
    add(
        "targets",
        nargs="*",
        metavar="PATH[::NAME]",
        help="a function, a file or a folder; optional with --workload",
    )
    add("--check", action="store_true", help="exit with 1 if something was kept")
    add("--fresh", action="store_true", help="do not reuse stored results")
    add("--steps", metavar="FOLDER", help="write a climb's steps as patches for `git am`")
    add_outputs(parser)
    add_settings(parser, "the model", settings.MODEL)
    add_settings(parser, "the search", settings.SEARCH)
    add_settings(parser, "judging", settings.JUDGING)
    add_settings(parser, "running the project", settings.RUNNING)
    group = add_settings(parser, "whole projects", (settings.TOP, settings.EXCLUDE, settings.JOBS))
    group.add_argument("--shard", metavar="I/N", help="take the I-th of N stable parts, from 1")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run targets on this Dask cluster")


def run(args: argparse.Namespace) -> int:
    from coderefine.cli.emitted import check_pinning
    from coderefine.jobs.project import optimize_project
    from coderefine.project.paths import find_root
    from coderefine.report.live import show_progress

    shard = _shard(args.shard or "1/1")
    check_outputs(args)
    root = find_root(args.targets)
    with printing_if_cut_short(args) as found, show_progress() as progress:
        options = options_from(args, root, progress)
        if not args.targets and not options.workload:
            raise CoderefineError("Name a function, a file or a folder, or give --workload.")
        outcome = optimize_project(
            root,
            args.targets or [str(root)],
            options,
            progress,
            shard=shard,
            scheduler=args.scheduler,
            emit_tests=bool(args.emit_tests),
            fresh=args.fresh,
            on_targets=lambda targets: check_pinning(root, args.emit_tests, targets),
            on_result=found,
            outputs=[x for x in (args.patch, args.html, args.markdown, options.record) if x],
        )
    failure = outcome.model_failure()
    if not failure or any(result.attempts or not result.model_error for result in outcome.results):
        deliver(args, root, outcome)
    if failure:
        raise CoderefineError(failure)
    _report_model_error(outcome, options)
    return 1 if args.check and outcome.after else 0


def _report_model_error(outcome: "Outcome", options: Options) -> None:
    error = next((x.model_error for x in outcome.results if x.model_error), None)
    if not error:
        return
    # A model that the user named and that never answered is a mistake, whatever the rules won.
    named = options.model or options.model_command or options.agent_command
    if named and not any(x.round for result in outcome.results for x in result.attempts):
        raise CoderefineError(error)
    say(f"The model failed, but what was found stands. {error}")


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise CoderefineError(f"--shard must be I/N with I from 1 to N, such as 2/4, not {text!r}.")
    return int(found[1]), int(found[2])
