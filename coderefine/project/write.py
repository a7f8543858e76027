"""Writes to the user's tree, so that no file is ever left half replaced."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from coderefine.errors import CoderefineError


def apply(
    root: Path, before: Mapping[str, bytes | None], after: Mapping[str, bytes | None]
) -> None:
    """Replace each file at a stroke. Nothing is written if any has changed since `before`."""
    for path in after:
        try:
            current = (root / path).read_bytes()
        except OSError:
            current = None
        if current != before[path]:
            raise CoderefineError(
                f"{path} changed while it was being judged, so nothing was written; run again."
            )
        if current is not None and not os.access(root / path, os.W_OK):
            raise CoderefineError(f"{path} is read-only, so nothing was written; make it writable.")
    for path, data in after.items():
        try:
            if data is None:
                (root / path).unlink()
                continue
            (root / path).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CoderefineError(f"Cannot change {path} ({error.strerror}); check it.") from None
        write(root / path, data)


def write(path: Path, data: bytes) -> None:
    """Write through links, keeping an existing file's mode and owner."""
    try:
        if not path.is_file():  # a new file, or a pipe such as /dev/stdout
            path.write_bytes(data)
            return
        real = path.resolve()
        handle, temporary = tempfile.mkstemp(dir=real.parent, prefix=".coderefine-")
        try:
            with open(handle, "wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(handle)
            with contextlib.suppress(OSError, AttributeError):
                os.chown(temporary, real.stat().st_uid, real.stat().st_gid)
            shutil.copymode(real, temporary)
            os.replace(temporary, real)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise CoderefineError(f"Cannot write {path} ({error.strerror}); check the path.") from None
