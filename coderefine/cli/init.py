"""`coderefine init`: sets a project up for agents, commits and pull requests."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine.errors import CoderefineError

if TYPE_CHECKING:
    from coderefine.agents.additions import Addition

_HOSTS = ("claude", "codex", "cursor", "vscode")
_OFFER = """\
Nothing was written. These flags add what a project needs, and keep what is there:

  --skill              the skill that teaches a coding agent to profile, patch and verify
  --mcp HOST           the MCP server's entry for claude, codex, cursor or vscode
  --pre-commit         the hook's entry in .pre-commit-config.yaml
  --workflow ACTION    the pull-request workflow; ACTION is OWNER/coderefine@REF

Add --dry-run to see the changes first, as in: coderefine init --skill --mcp claude --dry-run"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--skill", action="store_true", help="write the skill for coding agents")
    words = f"register the MCP server with {', '.join(_HOSTS)}; repeatable"
    add("--mcp", action="append", default=[], choices=_HOSTS, metavar="HOST", help=words)
    add("--pre-commit", action="store_true", help="add the hook to .pre-commit-config.yaml")
    words = "write the pull-request workflow, which uses the action at this address"
    add("--workflow", metavar="OWNER/coderefine@REF", help=words)
    add("--dry-run", action="store_true", help="show the changes, and write nothing")


def run(args: argparse.Namespace) -> int:
    import importlib.util
    import shutil

    from coderefine.cli.outputs import say

    chosen = _chosen(args)
    if not chosen:
        print(_OFFER)
    for addition in chosen:
        _add(addition, dry_run=args.dry_run)
    if (args.mcp or args.pre_commit) and not shutil.which("coderefine"):
        say("These entries run `coderefine`, which is not on PATH; add its folder.")
    if args.mcp and not importlib.util.find_spec("mcp"):
        say("The server needs the `mcp` extra; run pip install '.[mcp]' in coderefine's clone.")
    return 0


def _chosen(args: argparse.Namespace) -> list["Addition"]:
    """All are worked out before any is written, so that a mistake leaves nothing half done."""
    from coderefine.agents import additions
    from coderefine.project.git import rev_parse
    from coderefine.project.paths import find_root

    root = find_root()
    chosen = additions.skill(root, for_claude="claude" in args.mcp) if args.skill else []
    chosen += [additions.server(root, host) for host in dict.fromkeys(args.mcp)]
    if args.pre_commit or args.workflow is not None:
        top = Path(rev_parse(root, "--show-toplevel"))
        if args.pre_commit:
            chosen.append(additions.hook(top))
        if args.workflow is not None:
            chosen.append(additions.workflow(top, root, args.workflow))
    return chosen


def _add(addition: "Addition", *, dry_run: bool) -> None:
    from coderefine.project.write import write
    from coderefine.report.patch import patch
    from coderefine.report.text import printable

    name = os.path.relpath(addition.path)
    if addition.new is None:
        print(f"Kept {name}, which cannot be extended safely. Add this to it:\n\n{addition.entry}")
        return
    if addition.new == addition.old:
        print(f"Kept {name}, which is already set up.")
        return
    old, new = (x.encode(errors="surrogateescape") for x in (addition.old or "", addition.new))
    print(printable(patch({name: old}, {name: new}).decode(errors="replace")))
    if dry_run:
        print(f"Would write {name}.")
        return
    try:
        addition.path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CoderefineError(f"Cannot write {name} ({error.strerror}); check the path.") from None
    write(addition.path, new)
    print(f"Wrote {name}.")
