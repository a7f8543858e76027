"""Private views of the files, the processes and the network, where the kernel grants them.

Isolation does not depend on them: without one, what it would make safe is denied. With all else
read-only, chmod and utime can be real; with a /dev/shm of our own, so can multiprocessing's locks;
with a /proc of our own, any process can read about itself; and with a network, sockets can open.
"""

from __future__ import annotations

import fcntl
import os
import select
import signal
import socket
import struct

from . import kernel
from .kernel import call

SHARED_MEMORY = "/dev/shm"
NOBODY = 65534

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS = 0x00020000, 0x08000000, 0x10000000
_NEW_PROCESSES, _NEW_NETWORK = 0x20000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_INERT = _READ_ONLY | 2 | 4 | 8  # and no setuid, devices or programs
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
# The rest of /proc tells of the host, and some of it tells root a great deal.
_SHOWN_IN_PROC = ("cpuinfo", "meminfo", "stat", "loadavg", "uptime", "vmstat", "filesystems")


def enter_files(scratch: str, shared_bytes: int | None, *, as_nobody: bool) -> bool:
    """`as_nobody` makes root look like an ordinary user, to programs that refuse to run as root."""
    if not kernel.works(lambda: _enter_files(scratch, shared_bytes, as_nobody)):
        return False
    _enter_files(scratch, shared_bytes, as_nobody)
    return True


def _enter_files(scratch: str, shared_bytes: int | None, as_nobody: bool) -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0 and not as_nobody:
        call("unshare", _NEW_MOUNTS)
    else:
        call("unshare", _NEW_MOUNTS | _NEW_USERS)
        _set_own("setgroups", "deny")
        _set_own("uid_map", f"{user or NOBODY} {user} 1")
        _set_own("gid_map", f"{group or NOBODY} {group} 1")
    call("mount", None, b"/", None, _RECURSIVE | _PRIVATE, None)
    path = os.fsencode(scratch)
    call("mount", path, path, None, _BIND | _RECURSIVE, None)
    _set_attributes(b"/", _AT_RECURSIVE, add=_READ_ONLY)
    _set_attributes(path, 0, remove=_READ_ONLY)
    if shared_bytes is not None:
        options = f"size={shared_bytes},nr_inodes=4096".encode()
        call("mount", b"tmpfs", SHARED_MEMORY.encode(), b"tmpfs", 0, options)


def _set_own(name: str, text: str) -> None:
    with open(f"/proc/self/{name}", "w") as stream:  # pathlib would slow every warden's start
        stream.write(text)


def _set_attributes(path: bytes, flags: int, add: int = 0, remove: int = 0) -> None:
    attributes = struct.pack("QQQQ", add, remove, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, path, flags, attributes, len(attributes))


def enter_processes() -> bool:
    """Call after `enter_files`. If true, the caller now runs as the first process of a namespace.

    That takes a fork. The parent only waits, and the child never outlives it or the host.
    """
    host = os.getppid()
    if not kernel.works(_try_processes):
        return False
    call("unshare", _NEW_PROCESSES)
    if child := os.fork():
        ended = kernel.pidfd_open(child)
        while os.getppid() == host:
            if select.select([ended], [], [], 1)[0]:
                kernel.reap_all()
                break
        os._exit(0)
    kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    _mount_proc()
    _hide_host_in_proc()
    return True


def _try_processes() -> None:
    os.close(kernel.pidfd_open(os.getpid()))
    call("unshare", _NEW_PROCESSES | _NEW_MOUNTS)
    if not kernel.works(_mount_proc):
        raise OSError("a container that hides parts of /proc allows no new one")


def _mount_proc() -> None:
    call("mount", b"proc", b"/proc", b"proc", _INERT, None)


def _hide_host_in_proc() -> None:
    for entry in list(os.scandir("/proc")):
        if entry.name.isdigit() or entry.is_symlink() or entry.name in _SHOWN_IN_PROC:
            continue
        if entry.is_dir():
            call("mount", b"tmpfs", os.fsencode(entry.path), b"tmpfs", _INERT, None)
        else:
            call("mount", b"/dev/null", os.fsencode(entry.path), None, _BIND, None)


def enter_network() -> None:
    """Only a loopback, and System V objects of its own. Needs the powers of `enter_files`."""
    call("unshare", _NEW_NETWORK | _NEW_IPC)
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP_AND_RUNNING))
