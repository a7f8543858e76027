"""Recognises a full disk, however a library has wrapped the error."""

import errno
import os
import shutil
import tempfile

FULL = "The disk is full; free some space, or point TMPDIR at another disk."
_NUMBERS = (errno.ENOSPC, errno.EDQUOT)
_LEAST_FREE = 1 << 20  # bytes; with less, a test's first temporary file may fail


def check_room() -> None:
    """Raises OSError if scratch space has run out. Call it before trusting a verdict.

    In the sandbox a full disk shows only as tests and calls that fail for odd reasons.
    """
    usage = shutil.disk_usage(tempfile.gettempdir())
    if usage.total and usage.free < _LEAST_FREE:  # some network file systems report no size
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def is_full(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, came of a full disk or quota."""
    seen = set()
    while error is not None and id(error) not in seen:
        if _says_full(error):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def _says_full(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(_says_full, error.exceptions))
    if isinstance(error, OSError) and not isinstance(error, shutil.Error):
        return error.errno in _NUMBERS
    if getattr(error, "sqlite_errorname", None) == "SQLITE_FULL":
        return True
    # `copytree` keeps only the text of each error, and so does whatever reports for a child.
    return any(os.strerror(number) in str(error) for number in _NUMBERS)
