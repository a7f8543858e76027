"""Reads a file that the user named, which may be missing, far too large or saved on Windows."""

from os import PathLike
from typing import BinaryIO

from coderefine.errors import CoderefineError


def read_limited(file: str | PathLike[str], name: object, limit: int, remedy: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            return read_stream(stream, name, limit, remedy)
    except OSError as error:
        raise CoderefineError(f"Cannot read {name} ({error.strerror}); check the path.") from None


def read_stream(stream: BinaryIO, name: object, limit: int, remedy: str) -> bytes:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise CoderefineError(f"{name} is over the limit of {limit >> 20} MB; {remedy}.")
    return data


def codec_of(data: bytes) -> str:
    """PowerShell's `>` writes UTF-16, and Notepad adds a byte-order mark to UTF-8."""
    return "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
