"""`coderefine mcp`: the judge as a Model Context Protocol server."""

import argparse

from coderefine.errors import CoderefineError
from coderefine.project.settings import Setting

_WAIT = Setting("wait", "SECONDS", "how long a call works before it hands back a job", float)
# The strictest hosts give a call 60 seconds.
_DEFAULT_WAIT = "50"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    words = f"{_WAIT.help} (default: {_DEFAULT_WAIT})"
    parser.add_argument("--wait", metavar=_WAIT.metavar, default=_DEFAULT_WAIT, help=words)
    words = "serve only projects in this folder; repeatable"
    parser.add_argument("--within", action="append", default=[], metavar="FOLDER", help=words)


def run(args: argparse.Namespace) -> int:
    from pathlib import Path

    _WAIT.parse(args.wait, "--wait")
    within = [Path(folder).expanduser().resolve() for folder in args.within]
    for folder in within:
        if not folder.is_dir():
            raise CoderefineError(f"--within names {folder}, which is not a folder.")
    try:
        from coderefine.agents.server import serve
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("mcp", "anyio", "pydantic"):
            raise
        raise CoderefineError(
            "The server needs the `mcp` extra; run pip install '.[mcp]' in coderefine's clone."
        ) from None
    serve(float(args.wait), within)
    return 0
