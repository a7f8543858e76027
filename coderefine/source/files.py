"""A source file as bytes, text and syntax tree."""

import ast
import difflib
import io
import re
import sys
import tokenize
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.reading import read_limited, read_stream

MAX_BYTES = 10 << 20
_BOM = b"\xef\xbb\xbf"
_NEWER = re.compile(r"""\b(type \w|(def|class) \w+ ?\[|[fFtT][rR]?["']|[rR][fFtT]["']|except\b)""")


@dataclass(frozen=True)
class SourceFile:
    path: str  # posix, from the project's root
    data: bytes = field(repr=False)

    @cached_property
    def encoding(self) -> str:
        """The codec that Python would use: "utf-8-sig" where there is a byte-order mark."""
        if self.data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise CoderefineError(f"{self.path} is UTF-16, which Python cannot run; use UTF-8.")
        try:
            return tokenize.detect_encoding(iter(self.data.splitlines(True)[:2]).__next__)[0]
        except SyntaxError as error:
            raise self._undecodable(error.msg) from None

    @cached_property
    def text(self) -> str:
        """Decoded, with "\\n" for every kind of newline."""
        try:
            return unix_newlines(self.data.decode(self.encoding))
        except (UnicodeError, LookupError) as error:
            raise self._undecodable(str(error)) from None

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def tree(self) -> ast.Module:
        """Shared between callers: never change it."""
        try:
            return parse(self.text)
        except SyntaxError as error:
            place = f"{self.path}:{error.lineno}" if error.lineno else self.path
            raise CoderefineError(f"{place} {_diagnosis(self.text, error)}.") from None

    def with_text(self, text: str) -> "SourceFile":
        """This file with new text, in its own encoding and newlines. Unchanged lines keep their
        bytes. A character that the encoding lacks becomes a backslash escape."""
        bom = _BOM if self.data.startswith(_BOM) else b""
        codec = "utf-8" if bom else self.encoding
        old = self.data[len(bom) :].splitlines(keepends=True)
        endings = [line[len(line.rstrip(b"\r\n")) :] for line in old]
        newline = max((b"\n", b"\r\n", b"\r"), key=endings.count)

        def encode(lines: list[str]) -> list[bytes]:
            return [x.encode(codec, "backslashreplace").replace(b"\n", newline) for x in lines]

        lines = split_lines(text)
        new = encode(lines)
        if encode(self.lines) != old:  # mixed newlines, or a codec with two spellings
            matcher = difflib.SequenceMatcher(None, self.lines, lines)
            for source, place, size in matcher.get_matching_blocks():
                new[place : place + size] = old[source : source + size]
        return SourceFile(self.path, bom + b"".join(new))

    def __reduce__(self) -> tuple[type, tuple[str, bytes]]:
        """Pickled without its cached tree."""
        return SourceFile, (self.path, self.data)

    def _undecodable(self, cause: str) -> CoderefineError:
        return CoderefineError(
            f"{self.path} cannot be decoded ({cause}); save it as UTF-8 or declare its encoding."
        )


def read(root: Path, path: str) -> SourceFile:
    return SourceFile(path, read_limited(root / path, path, MAX_BYTES, "split it"))


def read_argument(path: str) -> bytes:
    """A file that the command line names, where `-` is the standard input."""
    if path == "-":
        return read_stream(sys.stdin.buffer, "The standard input", MAX_BYTES, "split it")
    return read(Path(), path).data


def parse(text: str) -> ast.Module:
    """`ast.parse` that reads Python 3.14 too, is quiet, and raises nothing but SyntaxError."""
    return _parse(text)[0]


def parsable(text: str) -> str:
    """The text as `compile` and `symtable` can take it: itself, unless its syntax is newer."""
    return _parse(text)[1]


def _parse(text: str) -> tuple[ast.Module, str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                return ast.parse(text), text
            except SyntaxError as error:
                if "f-string" not in error.msg and not _NEWER.search(error.text or ""):
                    raise
                from coderefine.source.newer import respell

                older = respell(split_lines(text)) or text
                return ast.parse(older), older
    except (RecursionError, MemoryError):
        raise SyntaxError("it is nested too deeply") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None


def _diagnosis(text: str, error: SyntaxError) -> str:
    from coderefine.source.newer import may_be_newer

    # Without a line it is a limit of the parser, which libcst's would meet too.
    if error.lineno and may_be_newer(text):
        version = "{}.{}".format(*sys.version_info)
        return (
            f"has syntax that Python {version} cannot read ({error.msg}); if the project's Python "
            "is newer, install coderefine under that"
        )
    return f"has a syntax error ({error.msg}); fix it"


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` also splits at form feeds; Python does not."""
    return io.StringIO(text, newline="\n").readlines()
