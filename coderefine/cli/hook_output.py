"""The hook once it has work to do: runs a check, speaks briefly, and decides on the commit."""

import argparse
from pathlib import Path

from coderefine import disk
from coderefine.cli.arguments import options_from
from coderefine.cli.outputs import say
from coderefine.errors import CoderefineError
from coderefine.jobs import hook
from coderefine.jobs.outcome import Outcome
from coderefine.jobs.store import Store
from coderefine.project.staged import Edits
from coderefine.project.write import apply, write
from coderefine.report.document import Document
from coderefine.report.live import show_progress
from coderefine.report.patch import patch
from coderefine.sandbox import SandboxError


def check_edits(args: argparse.Namespace, edits: Edits) -> int:
    root = Path.cwd().resolve()
    with show_progress(steps=False) as progress:
        options = options_from(args, root, progress)
        try:
            check = hook.find_regressions if args.regressions else hook.suggest
            checked = check(root, edits, options, progress)
        except (CoderefineError, SandboxError) as error:
            if disk.is_full(error):
                raise
            # Trouble with the tools is no reason to hold up someone's commit.
            say(f"coderefine checked nothing. {error}")
            checked = hook.Checked()
    outcome = checked.outcome
    notable = [x for x in outcome.results if (x.slower if args.regressions else x.kept)]
    if args.json:
        print(Document(outcome.results).dump())
    elif notable:
        from coderefine.report.terminal import Terminal

        terminal = Terminal()
        for result in notable:
            if args.regressions:
                terminal.regression(result, edits.base[:7])
            else:
                terminal.result(result)
    for result in outcome.results:
        if result.verdict == "skipped" or result.model_error:
            say(f"{result.target} was not fully checked. {result.model_error or result.reason}")
    if checked.left_out:
        say(f"Left out when the {options.budget:g} s budget ran out: {', '.join(checked.left_out)}")
    if not notable:
        return 0
    if args.regressions:
        say("If that is intended, mark it `# coderefine: skip`, or commit with --no-verify.")
        return 1
    say("The hook confirms with only the tests that reach a function, unless the suite is short.")
    _offer(root, outcome, rewrite=args.apply)
    return 1 if args.apply or args.check else 0


def _offer(root: Path, outcome: Outcome, *, rewrite: bool) -> None:
    """A file with unstaged edits is not the one that was judged, so it is never rewritten."""
    offered = dict(outcome.after)
    for path, data in outcome.after.items() if rewrite else ():
        try:
            apply(root, outcome.before, {path: data})
        except CoderefineError:
            say(f"{path} has unstaged edits or is read-only, so it was not rewritten.")
        else:
            say(f"Rewrote {path}; look it over, `git add` it and commit again.")
            del offered[path]
    if offered:
        # A patch outlives the commit, and needs no coderefine on PATH, where pre-commit puts none.
        try:
            place = Store(root).place("hook.patch")
            write(place, patch(outcome.before, offered))
        except (OSError, CoderefineError):
            say("To apply: coderefine optimize --apply, with the function's name")
        else:
            say(f"To apply: git apply {place.relative_to(root).as_posix()}")
