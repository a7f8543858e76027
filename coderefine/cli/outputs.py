"""What the commands do with their results: print, write files, apply."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine.errors import CoderefineError

if TYPE_CHECKING:
    from coderefine.jobs.outcome import Outcome

_TESTS_MARK = "coderefine"


def add_outputs(parser: argparse.ArgumentParser, *, judging: bool = True) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--apply", action="store_true", help="write what is kept to the source files")
    add("--patch", metavar="FILE", help="write what is kept as a patch for `git apply`")
    add("--json", action="store_true", help="print one JSON object, and nothing else")
    add("--html", metavar="FILE", help="write a report that opens in a browser")
    add("--markdown", metavar="FILE", help="write a report in Markdown")
    if judging:
        add(
            "--emit-tests",
            nargs="?",
            const=".",
            metavar="PATH",
            help="write pytest tests that pin the original's behaviour, to a file or a folder",
        )
    else:
        parser.set_defaults(emit_tests=None)


def check_outputs(args: argparse.Namespace) -> None:
    from coderefine.project.write import check_writable

    check_writable(args.patch, args.html, args.markdown)
    if args.emit_tests and args.emit_tests.endswith(".py"):
        _check_ours(Path(args.emit_tests))
    elif args.emit_tests and ("::" in args.emit_tests or Path(args.emit_tests).is_file()):
        raise CoderefineError(f"--emit-tests takes a .py file or a folder, not {args.emit_tests}.")


def deliver(
    args: argparse.Namespace,
    root: Path,
    outcome: "Outcome",
    *,
    diff: bool = True,
    brief: bool = False,
) -> None:
    """Print first: a file that cannot be written should not cost the user the results."""
    from coderefine.project.write import apply, write
    from coderefine.report.patch import patch
    from coderefine.report.result import dump_results

    results = outcome.results
    if args.json:
        print(dump_results(results, outcome.program), flush=True)
    else:
        from coderefine.report.terminal import Terminal

        terminal = Terminal()
        for result in () if brief else results:
            terminal.result(result, diff=diff)
        terminal.summary(results, outcome.program)
        if outcome.after and not args.apply and not args.patch:
            terminal.paragraph("Nothing was written. Add --apply to make the change.")

    files = {}
    if args.patch:
        files[Path(args.patch)] = patch(outcome.before, outcome.after)
    if args.html:
        from coderefine.report.html import render_html

        files[Path(args.html)] = render_html(results).encode(errors="backslashreplace")
    if args.markdown:
        from coderefine.report.markdown import render_markdown

        files[Path(args.markdown)] = render_markdown(results).encode(errors="backslashreplace")
    for target, text in outcome.tests.items():
        path = _test_file(root, args.emit_tests, target, several=len(outcome.tests) > 1)
        _check_ours(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        files[path] = text.encode()
    for path, data in files.items():
        write(path, data)
        say(f"Wrote {path}{'' if data else ', which is empty: nothing was kept'}.")
    if args.apply and outcome.after:
        apply(root, outcome.before, outcome.after)
        say(f"Changed {', '.join(outcome.after)}.")


def _test_file(root: Path, place: str, target: str, several: bool) -> Path:
    import os
    import re

    path, _, name = target.rpartition("::")
    words = re.sub(r"\W+", "_", f"{path.removeprefix('src/').removesuffix('.py')}_{name}").lower()
    if place.endswith(".py"):
        return Path(f"{place.removesuffix('.py')}_{words}.py" if several else place)
    if place == ".":
        place = os.path.relpath(root / "tests" if (root / "tests").is_dir() else root)
    return Path(place, f"test_pinned_{words}.py")


def _check_ours(path: Path) -> None:
    if path.exists() and _TESTS_MARK not in path.read_text("utf-8", "replace")[:500]:
        raise CoderefineError(f"{path} exists, and coderefine did not write it; name a new file.")


def say(text: str) -> None:
    from coderefine.report.text import printable

    sys.stdout.flush()
    print(printable(text), file=sys.stderr)
