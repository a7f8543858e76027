"""Landlock: which files a command may open, and on later kernels, whom it may reach."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Iterable

from .kernel import call

# The ABI from which Landlock does each thing.
ALLOWS_MOVES = 2
GUARDS_TRUNCATION = 3
SCOPES_SIGNALS = 6
GUARDS_UNIX_SOCKETS = 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE, _IOCTL_DEV = 1 << 14, 1 << 15
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV
_RIGHTS_KNOWN = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16, 6: 16, 7: 16, 8: 16}  # by ABI; then 17


def abi() -> int:
    """0 where the kernel has no Landlock."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def restrict(version: int, readable: Iterable[str], writable: Iterable[str]) -> None:
    everything = (1 << _RIGHTS_KNOWN.get(version, 17)) - 1
    scopes = 0b11 if version >= SCOPES_SIGNALS else 0  # abstract sockets, signals
    attributes = struct.pack("QQQ", everything, 0, scopes)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path in readable:
        _allow(ruleset, path, _EXECUTE | _READ_FILE | _READ_DIR)
    for path in writable:
        _allow(ruleset, path, everything & ~_MAKE_DEVICES)
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        return  # no system has all of them
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= _FOR_FILES
    call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)
