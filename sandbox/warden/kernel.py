"""Linux calls that the standard library lacks."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Callable
from contextlib import suppress

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
_PIDFD_OPEN = 434  # on every architecture

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call the C library. Integers go as whole registers, which variadic functions need."""
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*words)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def works(step: Callable[[], object]) -> bool:
    """Try it in a child, because a step that is refused half-way (by AppArmor) cannot be undone.

    The child is left to be reaped later: taking a namespace down is slower than making it.
    """
    answer, report = os.pipe()
    if os.fork() == 0:
        try:
            step()
            os.write(report, b".")
        finally:
            os.close(report)
            reap_all()
            os._exit(0)
    os.close(report)
    with open(answer, "rb", buffering=0) as stream:
        return bool(stream.read(1))


def pidfd_open(pid: int) -> int:
    """A Python that was built for old kernels, as uv's are, has none in `os`."""
    return call("syscall", _PIDFD_OPEN, pid, 0)


def reap_all() -> None:
    with suppress(ChildProcessError):
        while True:
            os.wait()


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def drop_privileges() -> None:
    """Give up every capability for good: with no new privileges, not even root's exec gains one."""
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    version_3 = 0x20080522
    call("capset", struct.pack("Ii", version_3, 0), bytes(24))
