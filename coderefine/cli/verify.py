"""`coderefine verify`: the judge alone."""

import argparse

from coderefine.cli.arguments import add_settings, options_from
from coderefine.cli.outputs import add_outputs, check_outputs, deliver, printing_if_cut_short
from coderefine.errors import CoderefineError
from coderefine.project import settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s [--base REF | --diff FILE] [PATH]... [options]\n"
        "       %(prog)s PATH::NAME CANDIDATE.py [options]"
    )
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="judge only the changes here; or a function and its replacement (- reads stdin)",
    )
    add("--base", metavar="REF", help="judge all that changed since this commit (default: HEAD)")
    add("--diff", metavar="FILE", help="judge this patch, and touch no file; - reads stdin")
    add("--salvage", action="store_true", help="find the part of a refused patch that is kept")
    add_outputs(parser)
    add_settings(parser, "judging", (settings.SAME, *settings.JUDGING, settings.EXCLUDE))
    add_settings(parser, "a model that writes scenarios for a patch", settings.SCENARIO_MODEL)
    add_settings(parser, "running the project", settings.RUNNING)


def run(args: argparse.Namespace) -> int:
    from coderefine.sandbox import look_ahead

    look_ahead(2)  # while the judge is imported
    return (_candidate if any("::" in path for path in args.paths) else _patch)(args)


def _candidate(args: argparse.Namespace) -> int:
    from coderefine.cli.emitted import check_pinning
    from coderefine.jobs.verify import named_target, read_candidate_file, verify_candidate
    from coderefine.project.paths import find_root
    from coderefine.report.live import show_progress

    if args.base is not None or args.diff is not None:
        raise CoderefineError("--base and --diff judge a whole patch; give no target, only paths.")
    if args.salvage:
        raise CoderefineError("--salvage takes a patch apart; give it --base or --diff, no target.")
    if args.model not in (None, "none") or args.model_command or args.replay:
        raise CoderefineError("A model writes scenarios for a patch; give --base or --diff.")
    if len(args.paths) != 2:
        raise CoderefineError("Give a function and its replacement, PATH::NAME CANDIDATE.py.")
    target, candidate = args.paths
    check_outputs(args)
    root = find_root([target])
    if args.emit_tests:
        check_pinning(root, args.emit_tests, [named_target(root, target).id])
    with printing_if_cut_short(args) as found, show_progress(steps=False) as progress:
        options = options_from(args, root, progress)
        outcome = verify_candidate(
            root,
            target,
            read_candidate_file(candidate),
            options,
            progress,
            emit_tests=bool(args.emit_tests),
            on_result=found,
        )
    deliver(args, root, outcome)
    return 0 if all(result.kept for result in outcome.results) else 1


def _patch(args: argparse.Namespace) -> int:
    from coderefine.cli.emitted import check_reproducer
    from coderefine.jobs.base import Proposal, names_model, verify_change
    from coderefine.project.paths import find_root, relative
    from coderefine.report.live import show_progress
    from coderefine.source.files import read_argument

    if args.base is not None and args.diff is not None:
        raise CoderefineError("Give --base or --diff, not both.")
    if args.apply or (args.patch and not args.salvage):
        raise CoderefineError(
            "A patch is judged as it is, so there is nothing for --apply or --patch to write; "
            "for one function, give PATH::NAME CANDIDATE.py."
        )
    check_outputs(args)
    root = find_root(args.paths)
    check_reproducer(root, args.emit_tests)
    diff = None if args.diff is None else read_argument(args.diff)
    try:
        paths = [relative(root, each, must_exist=False) for each in args.paths]
        proposal = Proposal.of(root, args.base, diff, paths)
    except CoderefineError as error:
        if len(args.paths) != 2 or args.base or args.diff:
            raise
        raise CoderefineError(
            f"{str(error).rstrip('.')}; or, to judge a candidate, write FILE.py::NAME CANDIDATE.py."
        ) from None
    with show_progress(steps=True) as progress:
        options = options_from(args, root, progress, pyproject=proposal.pyproject)
        emit_tests = bool(args.emit_tests)
        outcome = verify_change(
            root,
            proposal.change,
            options,
            progress,
            emit_tests=emit_tests,
            salvage=args.salvage,
            ask_model=names_model(vars(args)),
        )
    deliver(args, root, outcome, diff=False)
    return 0 if all(result.kept for result in outcome.results) else 1
