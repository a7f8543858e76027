"""A private view of the file system, where the kernel grants one.

Isolation does not depend on it. It lets two more things work: with all else read-only, chmod and
utime can be real; and with a /dev/shm of our own, so can multiprocessing's locks.
"""

from __future__ import annotations

import os
import struct
from pathlib import Path

from .kernel import call

SHARED_MEMORY = "/dev/shm"

_NEW_MOUNTS, _NEW_USERS = 0x00020000, 0x10000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1


def enter(scratch: str, shared_bytes: int) -> bool:
    """Tried in a child first, because a refusal half-way (AppArmor's) cannot be undone."""
    child = os.fork()
    if child == 0:
        try:
            _enter(scratch, shared_bytes)
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1] != 0:
        return False
    _enter(scratch, shared_bytes)
    return True


def _enter(scratch: str, shared_bytes: int) -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        call("unshare", _NEW_MOUNTS)
    else:
        call("unshare", _NEW_MOUNTS | _NEW_USERS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    path = os.fsencode(scratch)
    call("mount", path, path, None, _BIND | _RECURSIVE, None)
    _set_attributes(b"/", _AT_RECURSIVE, add=_READ_ONLY)
    _set_attributes(path, 0, remove=_READ_ONLY)
    options = f"size={shared_bytes},nr_inodes=4096".encode()
    call("mount", b"tmpfs", SHARED_MEMORY.encode(), b"tmpfs", 0, options)


def _set_attributes(path: bytes, flags: int, add: int = 0, remove: int = 0) -> None:
    attributes = struct.pack("QQQQ", add, remove, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, path, flags, attributes, len(attributes))
