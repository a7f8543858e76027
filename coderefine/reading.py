"""Reads a file that the user named, which may be missing or far too large."""

from os import PathLike

from coderefine.errors import CoderefineError


def read_limited(file: str | PathLike[str], name: object, limit: int, remedy: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise CoderefineError(f"Cannot read {name} ({error.strerror}); check the path.") from None
    if len(data) > limit:
        raise CoderefineError(f"{name} is over the limit of {limit >> 20} MB; {remedy}.")
    return data
