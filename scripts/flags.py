"""Writes docs/flags.md from the commands' own parsers. Run it with .venv/bin/python."""

import argparse
import importlib
from collections import defaultdict
from pathlib import Path

from coderefine.cli.commands import COMMANDS

PAGE = Path(__file__).parents[1] / "docs" / "flags.md"
OPENING = """# Flags

Every flag, under the commands that take it. [Commands](commands.md) explains their use, and which
are also settings. `scripts/flags.py` writes this page from the program.
"""


def rows_of(command: str) -> list[str]:
    parser = argparse.ArgumentParser(add_help=False)
    importlib.import_module(f"coderefine.cli.{command}").add_arguments(parser)
    return [row(x) for x in parser._actions if x.option_strings and x.help != argparse.SUPPRESS]


def row(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    value = f"[{value}]" if action.nargs == "?" else value
    flag = f"{', '.join(action.option_strings)} {value}".strip()
    cells = (f"`{flag}`", (action.help or "").replace("%%", "%"))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    commands, sections = defaultdict(list), defaultdict(list)
    for command in COMMANDS:
        for each in rows_of(command):
            commands[each].append(command)
    for each, names in commands.items():
        sections[tuple(names)].append(each)
    lines = [OPENING]
    for names in sorted(sections, key=len, reverse=True):
        heading = ", ".join(f"`{name}`" for name in names)
        lines += [f"## {heading}\n", "| flag | meaning |", "| --- | --- |", *sections[names], ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
