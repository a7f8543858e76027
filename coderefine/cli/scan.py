"""`coderefine scan`: the ranking that `optimize` works down, with no model."""

import argparse
from pathlib import Path

from coderefine.cli.arguments import add_settings, options_from
from coderefine.errors import CoderefineError
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.project import settings

_NOTICEABLE_SHARE = 0.005


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [PATH]... [options]"
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files and folders (default: .)")
    add("--static", action="store_true", help="only read the source; run no tests or workload")
    add("--json", action="store_true", help="print one JSON object, and nothing else")
    add_settings(parser, "choosing", (settings.TOP, settings.EXCLUDE))
    add_settings(parser, "running the project", settings.RUNNING)


def run(args: argparse.Namespace) -> int:
    import dataclasses
    import json

    from coderefine.jobs.ranking import rank, survey
    from coderefine.project.paths import find_root, source_path
    from coderefine.report.document import SCHEMA
    from coderefine.report.live import show_progress

    if any("::" in path for path in args.paths):
        raise CoderefineError("scan takes files and folders; leave out the ::NAME.")
    root = find_root(args.paths)
    paths = [source_path(root, path) for path in args.paths or ["."]]
    with show_progress(steps=False) as progress:
        options = options_from(args, root, progress)
        entries = survey(root, paths, options, progress)
        profile = {} if args.static or not entries else _profile(root, options, progress)
    ranking = [
        entry
        for entry in rank(entries, profile, options)
        if entry.findings or entry.share >= _NOTICEABLE_SHARE
    ]
    # A script wants the whole ranking, unless it asks for less.
    shown = ranking[: None if args.json and args.top is None else options.top or None]
    if args.json:
        rows = [
            {
                "target": x.target,
                "line": x.line,
                "share": x.share if profile else None,
                "findings": [dataclasses.asdict(finding) for finding in x.findings],
            }
            for x in shown
        ]
        print(json.dumps({"schema": SCHEMA, "results": rows}))
        return 0

    from coderefine.report.terminal import Terminal
    from coderefine.report.text import count

    terminal = Terminal()
    for entry in shown:
        terminal.ranked(entry.target, entry.share, entry.findings)
    more = f"; --top 0 shows them all, not only {len(shown)}" if len(shown) < len(ranking) else ""
    terminal.paragraph(
        f"Worth a look: {len(ranking):,} of {count(len(entries), 'function')}{more}."
    )
    return 0


def _profile(root: Path, options: Options, progress: Progress) -> dict[tuple[str, int], float]:
    from coderefine.jobs.workload import check_module
    from coderefine.judge import program
    from coderefine.judge.trees.workspace import Workspace
    from coderefine.sandbox import SandboxError

    if not Path.cwd().resolve().is_relative_to(root) and not (options.workload or options.tests):
        progress(Event(note=f"Ranking by the source alone; to profile too, run from {root}."))
        return {}
    progress(Event(step="profiling"))
    try:
        with Workspace(root, options, progress=progress) as workspace:
            check_module(workspace)
            return program.profile(workspace)
    except (CoderefineError, SandboxError) as error:
        if options.workload or options.python:
            raise
        progress(Event(note=f"Ranking by the source alone. {error}"))
        return {}
