"""`coderefine verify`: the judge alone."""

import argparse

from coderefine.cli.arguments import add_settings, options_from
from coderefine.cli.outputs import add_outputs, check_outputs, deliver, printing_if_cut_short
from coderefine.errors import CoderefineError
from coderefine.project import settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (PATH::NAME CANDIDATE.py | --base REF) [options]"
    add = parser.add_argument
    add("target", nargs="?", metavar="PATH::NAME", help="a function, as pytest would name it")
    add("candidate", nargs="?", metavar="CANDIDATE.py", help="its replacement; - reads stdin")
    add("--base", metavar="REF", help="judge every function changed since this commit")
    add_outputs(parser)
    add_settings(parser, "judging", (settings.SAME, *settings.JUDGING, settings.EXCLUDE))
    add_settings(parser, "running the project", settings.RUNNING)


def run(args: argparse.Namespace) -> int:
    from coderefine.sandbox import look_ahead

    look_ahead()  # while the judge is imported

    from coderefine.jobs.verify import read_candidate_file, verify_candidate
    from coderefine.project.paths import find_root
    from coderefine.report.live import show_progress

    if args.base is None and not args.candidate:
        raise CoderefineError("Give a function and its replacement, PATH::NAME CANDIDATE.py.")
    if args.base is not None and (args.target or args.apply or args.patch or args.emit_tests):
        raise CoderefineError(
            "--base judges the working tree as it is; give it no target, --apply, --patch "
            "or --emit-tests."
        )
    check_outputs(args)
    root = find_root([args.target] if args.target else [])
    with (
        printing_if_cut_short(args) as found,
        show_progress(steps=args.base is not None) as progress,
    ):
        options = options_from(args, root, progress)
        if args.base is None:
            candidate = read_candidate_file(args.candidate)
            outcome = verify_candidate(
                root,
                args.target,
                candidate,
                options,
                progress,
                emit_tests=bool(args.emit_tests),
                on_result=found,
            )
        else:
            from coderefine.jobs.base import verify_base

            outcome = verify_base(root, args.base, options, progress, found)
    deliver(args, root, outcome, diff=args.base is None)
    return 0 if all(result.kept for result in outcome.results) else 1
