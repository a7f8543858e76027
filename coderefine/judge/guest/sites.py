"""Sites: stopped copies of a process, from which any number of forks can run the target.

Site 0 has only imported the target's module. The others stopped inside a test, at a call, and so
keep its fixtures and the arguments that cannot be rebuilt.
"""

from __future__ import annotations

import contextlib
import gc
import os
import socket
import stat
import sys
from collections.abc import Sequence
from typing import Any, Callable

from . import wire

COUNT = 33

operations: dict[str, wire.Operation] = {}
live: list[Any] = []  # in a site: the objects that its recipes name by index
_near: list[int] = []  # the root's ends
_far: dict[int, int] = {}  # the ends of sites not yet made
_offsets: dict[int, int] = {}


def prepare() -> None:
    for number in range(COUNT):
        near, far = socket.socketpair()
        _near.append(near.detach())
        _far[number] = far.detach()
    wire.private_fds += [*_near, *_far.values()]


def claim(numbers: Sequence[int]) -> None:
    """In the root: let go of ends that sites now hold, so that a site's death is noticed."""
    for number in numbers:
        fd = _far.pop(number)
        wire.private_fds.remove(fd)
        os.close(fd)


def park(number: int, objects: list[Any], pipe: int, settle: Callable[[], None]) -> None:
    """Leave a copy of this process serving as site `number`. Returns only in the original."""
    offsets = _file_offsets()
    if os.fork():
        return
    try:
        sys.settrace(None)
        sys.setprofile(None)
        mine = _far[number]
        wire.close_all([pipe, *(fd for fd in wire.private_fds[1:] if fd != mine)])
        wire.private_fds[1:] = [mine]
        quiet = os.open(os.devnull, os.O_WRONLY)
        os.dup2(quiet, 1)
        live[:] = objects
        _offsets.update(offsets)
        with open(mine, "rb", closefd=False) as requests:
            fork = None
            for line in requests:
                if not fork:  # many sites are never used
                    settle()
                    gc.freeze()  # or each fork's first collection would copy every page
                    fork = wire.Fork(operations)
                fork.start(line)
                busy, fork = fork, wire.Fork(operations, fork)
                busy.relay()
                os.write(mine, b".")
    finally:
        os._exit(0)


def forward(number: int, line: bytes) -> None:
    try:
        if number not in _far:
            wire.write_all(_near[number], line)
            if os.read(_near[number], 1):
                return
    except OSError:
        pass
    wire.finish("lost")


def rewind() -> None:
    """Forks share file positions, so put them back to where they were at the call."""
    for fd, offset in _offsets.items():
        with contextlib.suppress(OSError):
            os.lseek(fd, offset, os.SEEK_SET)


def _file_offsets() -> dict[int, int]:
    offsets = {}
    for fd in range(3, 200):
        with contextlib.suppress(OSError):
            status = os.fstat(fd)
            # Unlinked files are the test runner's capture, which must be left alone.
            if stat.S_ISREG(status.st_mode) and status.st_nlink:
                offsets[fd] = os.lseek(fd, 0, os.SEEK_CUR)
    return offsets
