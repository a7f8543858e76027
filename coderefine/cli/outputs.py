"""What the commands do with their results: print, write files, apply."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine.errors import CoderefineError

if TYPE_CHECKING:
    from coderefine.jobs.outcome import OnResult, Outcome
    from coderefine.report.result import Result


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
            help="write tests of the original, or a patch's reproducer, to a file or folder",
        )
    else:
        parser.set_defaults(emit_tests=None)


def check_outputs(args: argparse.Namespace) -> None:
    from coderefine.cli.emitted import check_place
    from coderefine.project import outputs

    outputs.check_paths(
        {
            outputs.PATCH: args.patch,
            outputs.HTML: args.html,
            outputs.MARKDOWN: args.markdown,
            outputs.RECORDING: getattr(args, "record", None),
        }
    )
    if folder := getattr(args, "steps", None):
        _earlier_steps(Path(folder))
    if args.emit_tests:
        check_place(args.emit_tests)


@contextmanager
def printing_if_cut_short(args: argparse.Namespace) -> "Iterator[OnResult]":
    """Gathers results as they come, and prints them if the job is interrupted or fails.

    No file is written then, as the winners have not been judged together.
    """
    results: list[Result] = []
    try:
        yield results.append
    except BaseException:
        if results:
            from coderefine.jobs.outcome import Outcome

            with suppress(OSError):  # after a hang-up there is no terminal
                _show(args, Outcome(results))
                say("The run did not finish, so no file was written or changed.")
        raise


def deliver(
    args: argparse.Namespace,
    root: Path,
    outcome: "Outcome",
    *,
    diff: bool = True,
    brief: bool = False,
) -> None:
    """Print first: a file that cannot be written should not cost the user the results."""
    from coderefine.cli.emitted import write_tests
    from coderefine.project.write import apply, write
    from coderefine.report.patch import patch

    _show(args, outcome, diff=diff, brief=brief)
    files = {}
    if args.patch:
        files[Path(args.patch)] = patch(outcome.before, outcome.after)
    if args.html:
        from coderefine.report.html import render_html

        files[Path(args.html)] = render_html(outcome).encode(errors="backslashreplace")
    if args.markdown:
        from coderefine.report.markdown import render_markdown

        files[Path(args.markdown)] = render_markdown(outcome).encode(errors="backslashreplace")
    for path, data in files.items():
        write(path, data)
        say(f"Wrote {path}{'' if data else ', which is empty: nothing was kept'}.")
    if folder := getattr(args, "steps", None):
        _write_steps(Path(folder), outcome)
    if args.apply and outcome.after:
        apply(root, outcome.before, outcome.after)
        say(f"Changed {', '.join(outcome.after)}.")
    for path in write_tests(root, args.emit_tests, outcome.tests):
        say(f"Wrote {path}.")


def _show(
    args: argparse.Namespace, outcome: "Outcome", *, diff: bool = True, brief: bool = False
) -> None:
    if args.json:
        print(outcome.dump(), flush=True)
        return
    from coderefine.report.terminal import Terminal

    terminal = Terminal()
    if outcome.patch:
        terminal.patch(outcome.patch, outcome.results, diff=diff)
        terminal.steps(outcome.steps)
        if outcome.salvaged:
            terminal.salvaged(outcome.salvaged)
    else:
        for result in () if brief else outcome.results:
            terminal.result(result, diff=diff)
        terminal.summary(outcome.results, outcome.program)
    if outcome.after and not (args.apply or args.patch or getattr(args, "steps", None)):
        how = (
            "--patch FILE to save what is kept"
            if getattr(args, "salvage", False)
            else "--apply to make the change"
        )
        terminal.paragraph(f"Nothing was written. Add {how}.")


def _earlier_steps(folder: Path) -> list[Path]:
    """What `--steps` may replace. A step left from a longer climb would be applied with these."""
    from coderefine.report.steps import STEP_FILE, STEP_OPENING

    try:
        files = list(folder.iterdir()) if folder.exists() else []
        if all(
            STEP_FILE.fullmatch(x.name) and x.read_bytes().startswith(STEP_OPENING) for x in files
        ):
            return files
    except OSError as error:
        raise CoderefineError(f"Cannot use {folder} ({error.strerror}); check --steps.") from None
    raise CoderefineError(f"{folder} holds other files; give --steps a new or empty folder.")


def _write_steps(folder: Path, outcome: "Outcome") -> None:
    from coderefine.project.write import write
    from coderefine.report.steps import step_files
    from coderefine.report.text import count

    if outcome.after and not outcome.steps:
        say("This run went function by function, so it has no steps; use --patch or --apply.")
        return
    try:
        for file in _earlier_steps(folder):
            file.unlink()
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CoderefineError(f"Cannot write {folder} ({error.strerror}); check --steps.") from None
    for name, data in step_files(outcome.steps).items():
        write(folder / name, data)
    say(f"Wrote {count(len(outcome.steps), 'step')} to {folder}.")


def say(text: str) -> None:
    from coderefine.report.text import printable

    sys.stdout.flush()
    print(printable(text), file=sys.stderr)
