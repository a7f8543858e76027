"""The calls that the filter refers to the warden, on kernels whose Landlock cannot judge them."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import ExitStack, suppress

from .kernel import call
from .syscalls import number_of

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_QUESTION = struct.Struct("QI4xi12x6Q")  # its identity, the asker, the call, the arguments
_AT_FDCWD, _PATH_MAX = -100, 4096
_NO_REPLACE, _EXCHANGE = 1, 2
_GO_ON = None  # the kernel carries out the call, and Landlock still applies


def answer(listener: int, group: int, scratch: str) -> None:
    question = bytearray(_QUESTION.size)
    with suppress(OSError):  # the asker has died
        fcntl.ioctl(listener, _RECEIVE, question)
        identity, asker, number, *arguments = _QUESTION.unpack(question)
        if number == number_of("rename"):
            old, new, *_ = arguments
            error = _rename(scratch, asker, _AT_FDCWD, old, _AT_FDCWD, new, 0)
        elif number == number_of("renameat"):
            error = _rename(scratch, asker, *arguments[:4], 0)
        elif number == number_of("renameat2"):
            error = _rename(scratch, asker, *arguments[:5])
        else:
            error = _signal(ctypes.c_int(arguments[0]).value, group)
        reply = struct.pack("QqiI", identity, 0, -(error or 0), error is _GO_ON)
        fcntl.ioctl(listener, _SEND, reply)


def _signal(target: int, group: int) -> int | None:
    """Let it through if it is meant for the job's own process group."""
    try:
        own = os.getpgid(target) == group if target > 0 else target in (0, -group)
    except OSError:
        return errno.ESRCH
    return _GO_ON if own else errno.EPERM


def _rename(scratch: str, asker: int, *arguments: int) -> int | None:
    """The first Landlock refuses every move between folders, so make those within the scratch one.

    Both folders are checked after they are opened, so a link that changes meanwhile gains nothing.
    """
    old_base, old_path, new_base, new_path, flags = arguments
    with ExitStack() as stack:
        try:
            old_folder, old_name = _locate(stack, asker, old_base, old_path)
            new_folder, new_name = _locate(stack, asker, new_base, new_path)
            places = {os.readlink(f"/proc/self/fd/{each}") for each in (old_folder, new_folder)}
        except (OSError, OverflowError):
            return _GO_ON
        inside = all(f"{place}/".startswith(f"{scratch}/") for place in places)
        if len(places) == 1 or not inside or flags not in (0, _NO_REPLACE, _EXCHANGE):
            return _GO_ON
        try:
            move = (old_folder, old_name, new_folder, new_name, flags)
            call("syscall", number_of("renameat2"), *move)
        except OSError as error:
            return error.errno
        return 0


def _locate(stack: ExitStack, asker: int, base: int, address: int) -> tuple[int, bytes]:
    """The open folder, and the name in it, that a path in the asker's memory means."""
    with open(f"/proc/{asker}/mem", "rb", buffering=0) as memory:
        path = os.pread(memory.fileno(), _PATH_MAX, address).partition(b"\0")[0]
    folder, name = os.path.split(path.rstrip(b"/"))
    base = ctypes.c_int(base).value
    start = f"/proc/{asker}/cwd" if base == _AT_FDCWD else f"/proc/{asker}/fd/{base}"
    opened = os.open(os.path.join(os.fsencode(start), folder), os.O_PATH | os.O_DIRECTORY)
    stack.callback(os.close, opened)
    return opened, name + b"/" * path.endswith(b"/")
