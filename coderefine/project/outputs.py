"""Which files an output flag may write: a new one, or an earlier output of the same kind."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from coderefine.errors import CoderefineError

OPENING_BYTES = 1024  # every kind shows what it is well within this
_SOURCE_SUFFIXES = (".py", ".pyi", ".pyw", ".pyx", ".typed")


@dataclass(frozen=True)
class OutputKind:
    flag: str
    noun: str
    opening: bytes  # a pattern for how each such file starts, in this release and earlier ones

    def opens(self, data: bytes) -> bool:
        return re.match(self.opening, data[:OPENING_BYTES]) is not None


PATCH = OutputKind(
    "--patch", "a patch", rb"--- (a/|/dev/null).*\n\+\+\+ |diff --git .*\n.* mode 100644\n(diff|$)"
)
HTML = OutputKind("--html", "an HTML report", rb"(?s)<!doctype html>.*<title>coderefine report<")
MARKDOWN = OutputKind("--markdown", "a Markdown report", rb"# coderefine report\r?\n")
SARIF = OutputKind("--sarif", "SARIF", rb'(?s)\{.*"driver": ?\{\s*"name": ?"coderefine"')
RECORDING = OutputKind("--record", "a recording", rb'(\xef\xbb\xbf)?\{"coderefine_recording":')
TESTS = OutputKind("--emit-tests", "pinning tests", rb'"""Written by coderefine: ')


def check_paths(paths: dict[OutputKind, str | None]) -> None:
    """Refuse a bad output path before the work, not after it."""
    taken: dict[str, OutputKind] = {}
    for kind, path in paths.items():
        if not path:
            continue
        _check_writable(path)
        check_replaceable(kind, Path(path))
        is_device = os.path.exists(path) and not os.path.isfile(path)
        other = taken.setdefault(os.path.realpath(path), kind)
        if other is not kind and not is_device:
            raise CoderefineError(f"{other.flag} and {kind.flag} both name {path}; name two files.")


def check_replaceable(kind: OutputKind, path: Path) -> None:
    if os.path.isfile(path) and not _is_earlier_output(kind, path):
        raise CoderefineError(
            f"{kind.flag} would replace {path}, and coderefine did not write it as {kind.noun}; "
            f"give {kind.flag} a new file's name."
        )


def _is_earlier_output(kind: OutputKind, path: Path) -> bool:
    try:
        with path.open("rb") as file:
            opening = file.read(OPENING_BYTES)
    except OSError:
        return False
    if opening:
        return kind.opens(opening)
    # A patch of nothing is empty, as is what `mktemp` makes. But so is many an `__init__.py`.
    return path.resolve().suffix not in _SOURCE_SUFFIXES


def _check_writable(path: str) -> None:
    folder = os.path.dirname(path) or "."
    if os.path.isdir(path):
        raise CoderefineError(f"{path} is a folder; name a file to write.")
    if not os.path.isdir(folder):
        raise CoderefineError(f"Cannot write {path}, as there is no folder {folder}; make it.")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise CoderefineError(f"Cannot write {path} (permission denied); name another file.")
