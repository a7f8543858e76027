"""`coderefine hook`: looks at the functions that the staged change touches."""

import argparse
import os

from coderefine.cli.arguments import add_settings
from coderefine.project import settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [FILE]... [options]"
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="look only at these staged files")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--apply", action="store_true", help="rewrite the files and fail, as a formatter does")
    mode("--check", action="store_true", help="fail if there is a suggestion")
    mode("--regressions", action="store_true", help="fail if a function is slower than at HEAD")
    add("--json", action="store_true", help="print one JSON object, and nothing else")
    add_settings(parser, "choosing", (settings.BUDGET, settings.EXCLUDE))
    add_settings(parser, "the model (default: the rules alone)", settings.MODEL)
    add_settings(parser, "the search", (x for x in settings.SEARCH if x.name != "start"))
    add_settings(parser, "judging", settings.JUDGING)
    add_settings(parser, "running the project", settings.RUNNING)


def run(args: argparse.Namespace) -> int:
    from coderefine.project.staged import staged_edits

    # Most commits end here, before anything heavy is imported.
    edits = staged_edits(os.getcwd(), args.files)
    if not edits:
        if args.json:
            print('{"schema": 1, "results": []}')
        return 0

    from coderefine.cli.hook_output import check_edits

    return check_edits(args, edits)
