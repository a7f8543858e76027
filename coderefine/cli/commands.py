"""Parses the command line, importing only the subcommand that it names."""

import argparse
import importlib
import sys

from coderefine import __version__
from coderefine.errors import CoderefineError

COMMANDS = {
    "optimize": "speed up a program or its functions, and show the evidence",
    "verify": "judge a patch, or a candidate for one function",
    "scan": "rank the functions most worth optimising, with no model",
    "report": "show stored results, or merge the JSON of several runs",
    "hook": "check the staged functions, as a pre-commit hook",
    "review": "suggest speed-ups on a GitHub pull request",
    "mcp": "serve the judge to a coding agent, by the Model Context Protocol on stdio",
    "init": "set a project up for coding agents, pre-commit and pull requests",
    "doctor": "try the interpreter, sandbox and model, and say how to fix them",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str):  # type: ignore[no-untyped-def]  # NoReturn would import typing
        unknown = message.partition("unrecognized arguments: ")[2].partition(" ")[0]
        if unknown.startswith("--"):
            from coderefine.typos import meant

            flag = unknown.partition("=")[0]
            near = meant(flag, self._option_string_actions)
            advice = f"did you mean {near}?" if near else f"see `{self.prog} --help`."
            raise CoderefineError(f"There is no option {flag}; {advice}")
        raise CoderefineError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")


def run_command(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        parser = _Parser(
            prog="coderefine",
            description="Judges patches and speeds up Python programs, and shows the evidence.",
            epilog="Start with `coderefine verify` or `coderefine optimize --workload SCRIPT`.",
        )
        parser.add_argument("--version", action="version", version=f"coderefine {__version__}")
        commands = parser.add_subparsers(title="commands", metavar="COMMAND")
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(argv)
        parser.print_help(sys.stderr)
        return 2
    name, summary = argv[0], COMMANDS[argv[0]]
    command = importlib.import_module(f"coderefine.cli.{name}")
    parser = _Parser(
        prog=f"coderefine {name}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    return int(command.run(parser.parse_intermixed_args(argv[1:])))
