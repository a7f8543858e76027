"""Temporary folders that a later run clears if this one is killed.

A run holds a lock on its folder, and the kernel drops the lock however the run ends. So a folder
that can be locked belongs to nobody.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from coderefine.sandbox import unlock_folders

PREFIX = "coderefine-run-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _clear_abandoned()
    while True:
        folder = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        # Another run may take it for abandoned in the moment before it is locked.
        with suppress(FileNotFoundError, BlockingIOError):
            lock = _lock(folder, required=False)
            if folder.exists():
                break
            os.close(lock)
    try:
        yield folder
    finally:
        _remove(folder)
        os.close(lock)


def _clear_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(PREFIX + "*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.geteuid():
                lock = _lock(folder, required=True)
                _remove(folder)
                os.close(lock)


def _lock(folder: Path, *, required: bool) -> int:
    """Unless it is `required`, do without on a file system that has no locks."""
    import fcntl  # Windows has none, and must get as far as being told so

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if required or isinstance(error, BlockingIOError):
            os.close(descriptor)
            raise
    return descriptor


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        unlock_folders(folder)
        shutil.rmtree(folder, ignore_errors=True)
