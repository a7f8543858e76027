"""Formats a candidate as the project formats its own code, with Ruff or Black."""

import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from coderefine.errors import CoderefineError
from coderefine.progress import Event, Progress
from coderefine.sandbox import Completed
from coderefine.source import names
from coderefine.source.extract import extract
from coderefine.source.files import SourceFile
from coderefine.source.splice import splice
from coderefine.source.target import Target

_SECONDS = 30
# The first that matches decides: many projects lint with Ruff and format with Black.
_SIGNS = (
    ("ruff", ".pre-commit-config.yaml", rb"id:\s*ruff-format"),
    ("ruff", "pyproject.toml", rb"\[tool\.ruff\.format\]"),
    ("black", "pyproject.toml", rb"\[tool\.black\]"),
    ("black", ".pre-commit-config.yaml", rb"id:\s*black"),
    ("ruff", "pyproject.toml", rb"\[tool\.ruff[.\]]"),
    ("ruff", "ruff.toml", rb""),
    ("ruff", ".ruff.toml", rb""),
)


class RunPython(Protocol):
    def __call__(self, args: Sequence[str], stdin: bytes = ..., timeout: float = ...) -> Completed:
        """Run the project's interpreter in the sandbox."""


def find_formatter(
    root: Path,
    target: Target,
    run_python: RunPython,
    progress: Progress,
    *,
    sandbox_only: bool = False,
) -> Callable[[SourceFile], SourceFile] | None:
    """A function that formats only the candidate in a spliced file; None if none is in use."""
    tool = _tool(root, target.file.path)
    if not tool:
        return None
    arguments = ["format", "--no-cache"] if tool == "ruff" else ["--quiet"]
    arguments += [f"--stdin-filename={target.file.path}", "-"]

    def tidy(file: SourceFile) -> SourceFile:
        # Ruff reads only UTF-8, and Black obeys a coding line, so that line is disarmed.
        head = [re.sub(r"^(\s*#.*)coding[:=]", r"\1", line) for line in file.lines[:2]]
        source = "".join(head + file.lines[2:]).encode()
        done = run_python(["-m", tool, *arguments], stdin=source, timeout=_SECONDS)
        output = done.stdout if done.status == 0 else None
        if output is None and not sandbox_only:
            output = _run_ours(root, tool, arguments, source)
        try:
            if output:
                tidied = splice(target, extract(target, SourceFile(file.path, output)))
                if names.shape(tidied.tree) == names.shape(file.tree):
                    return tidied
        except CoderefineError:
            pass
        progress(Event(note=f"The project uses {tool}, but it could not format the new lines."))
        return file

    return tidy


def _tool(root: Path, path: str) -> str | None:
    for folder in Path(path).parents:
        for tool, name, pattern in _SIGNS:
            file = root / folder / name
            if os.path.isfile(file) and re.search(pattern, file.read_bytes()):
                return tool
    return None


def _run_ours(root: Path, tool: str, arguments: list[str], source: bytes) -> bytes | None:
    """The user's own copy, which needs no sandbox: neither tool runs the code that it formats."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    program = shutil.which(tool, path=folders)
    ours = program and os.path.dirname(program) == sysconfig.get_path("scripts")
    if not program or (Path(program).resolve().is_relative_to(root) and not ours):
        return None
    try:
        done = subprocess.run(
            [program, *arguments], cwd=root, input=source, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None
