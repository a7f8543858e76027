"""`coderefine report`: stored results, or the JSON of several runs merged."""

import argparse

from coderefine.cli.outputs import add_outputs, check_outputs, deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [RESULTS.json]... [options]"
    parser.add_argument(
        "files",
        nargs="*",
        metavar="RESULTS.json",
        help="what --json printed, as from each shard (default: the stored results)",
    )
    add_outputs(parser, judging=False)


def run(args: argparse.Namespace) -> int:
    from coderefine.jobs.merge import gather, with_changes
    from coderefine.project.paths import find_root
    from coderefine.report.live import show_progress

    check_outputs(args)
    root = find_root()
    with show_progress() as progress:
        outcome = gather(root, args.files, progress)
        if args.patch or args.apply:
            with_changes(root, outcome, progress, strict=bool(args.files))
    deliver(args, root, outcome, brief=bool(args.html or args.markdown))
    return 0
