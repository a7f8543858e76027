"""`coderefine hook`: looks at the functions that the staged change touches."""

import os

from coderefine.project.staged import edits_to_examine

TYPE_CHECKING = False  # importing `typing` would slow every commit
if TYPE_CHECKING:
    import argparse

_MODES = ("--apply", "--check", "--regressions")


def is_idle(argv: list[str]) -> bool:
    """Whether there is plainly nothing to do. Most commits end here, before flags are parsed."""
    files = [word for word in argv if word not in _MODES]
    if len(argv) - len(files) > 1 or any(word.startswith("-") for word in files):
        return False
    return not edits_to_examine(os.getcwd(), files).files


def add_arguments(parser: "argparse.ArgumentParser") -> None:
    from coderefine.cli.arguments import add_settings
    from coderefine.project import settings

    parser.usage = "%(prog)s [FILE]... [options]"
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="look only at these staged files")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--apply", action="store_true", help="rewrite the files and fail, as a formatter does")
    mode("--check", action="store_true", help="fail if there is a suggestion")
    mode("--regressions", action="store_true", help="fail if a function is slower than at HEAD")
    add("--json", action="store_true", help="print one JSON object, and nothing else")
    add_settings(parser, "choosing", (settings.BUDGET, settings.EXCLUDE))
    add_settings(parser, "the model (default: the rules alone)", settings.FUNCTION_MODEL)
    search = (x for x in settings.SEARCH if x.name not in ("start", "climb_seconds"))
    add_settings(parser, "the search", search)
    add_settings(parser, "judging", settings.JUDGING)
    add_settings(parser, "running the project", settings.RUNNING)


def run(args: "argparse.Namespace") -> int:
    edits = edits_to_examine(os.getcwd(), args.files)
    if not edits.files:
        if args.json:
            print('{"schema": 1, "results": []}')
        return 0

    from coderefine.cli.hook_output import check_edits

    return check_edits(args, edits)
