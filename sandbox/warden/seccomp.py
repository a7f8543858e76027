"""The system call filter: what Landlock does not cover."""

from __future__ import annotations

import ctypes
import errno
import os
import socket
import struct
from typing import NamedTuple

from .kernel import PR_SET_NO_NEW_PRIVS, call, prctl, works
from .syscalls import ARCHITECTURES, NEWEST, NUMBERS, number_of

_DENIED = (
    "socket connect bind",  # the network, and the host's own services
    "setsid setpgid",  # one process group per job, so that one signal ends it
    "ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp",
    "migrate_pages move_pages unshare setns mount bpf perf_event_open userfaultfd syslog",
    "add_key request_key keyctl inotify_add_watch fanotify_init open_by_handle_at",
    "shmget shmat shmctl semget semop semtimedop semctl",  # shared with the host
    "msgget msgsnd msgrcv msgctl mq_open mq_unlink",
)
# A filter cannot see the arguments of the first three, nor a limit the memory of the rest.
# Libraries fall back on older calls when told that these do not exist.
_MISSING = "clone3 openat2 io_uring_setup memfd_create memfd_secret"
_ON_ITSELF = "prlimit64 sched_setaffinity sched_setparam sched_setscheduler sched_setattr"
_METADATA = (
    "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat "
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
)
_SIGNALS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"

_LOAD, _AND, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_ALLOW, _ASK, _ERRNO, _KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
_REFUSE, _PRETEND = _ERRNO | errno.EPERM, _ERRNO
_NEW_NAMESPACES = 0x7E020000
_SOCKET_TYPE = 0xF  # the bits that are not flags
_SMALL_SEGMENT = 0xFFF  # bytes

_Code = list[tuple[int, int, int, int]]  # operation, jump if true, jump if false, operand


class Needs(NamedTuple):
    """How the filter must differ, for what this kernel protects and what it does not."""

    freeze_metadata: bool = False
    guard_truncation: bool = False
    ask_signals: bool = False
    ask_renames: bool = False
    loopback: bool = False  # the network is private
    unix_sockets: bool = False  # none but those in the scratch folder can be reached
    service: bool = False


def _return(action: int) -> _Code:
    return [(_RETURN, 0, 0, action)]


def _when(
    argument: int, value: int, then: _Code, mask: int = 0xFFFFFFFF, high: bool = False
) -> _Code:
    """Run `then` if the low (or high) half of an argument, masked, equals `value`."""
    load = [(_LOAD, 0, 0, 16 + 8 * argument + 4 * high), (_AND, 0, 0, mask)]
    return [*load, (_IF_EQUAL, 0, len(then), value), *then]


def _rules(needs: Needs) -> dict[str, _Code]:
    allow, refuse = _return(_ALLOW), _return(_REFUSE)
    rules = dict.fromkeys(" ".join(_DENIED).split(), refuse)
    rules.update(dict.fromkeys(_MISSING.split(), _return(_ERRNO | errno.ENOSYS)))
    rules.update(dict.fromkeys(_ON_ITSELF.split(), _when(0, 0, allow) + refuse))
    rules["setpriority"] = _when(0, 0, _when(1, 0, allow)) + refuse
    rules["ioprio_set"] = _when(0, 1, _when(1, 0, allow)) + refuse
    rules["clone"] = _when(0, 0, allow, _NEW_NAMESPACES) + refuse
    rules.update(_socket_rules(needs))
    # It fills a disk faster than anyone can watch. The C library falls back on writing.
    rules["fallocate"] = _return(_ERRNO | errno.EOPNOTSUPP)
    # Terminal and pipe requests only. Others change a file's flags, or name a process to signal.
    rules["ioctl"] = _when(1, 0x5400, allow, 0xFFFFFF00) + _return(_ERRNO | errno.ENOTTY)
    if needs.freeze_metadata:
        # Refusing would break shutil.copy2. Yet "set the time to now" must fail for a path:
        # Path.touch creates the file only if it does.
        rules.update(dict.fromkeys(_METADATA.split(), _return(_PRETEND)))
        rules["utimensat"] = _when(1, 0, _return(_PRETEND)) + _when(2, 0, refuse)
        rules["utimensat"] += _return(_PRETEND)
    if needs.guard_truncation:
        rules["truncate"] = refuse
        for name, flags in (("open", 1), ("openat", 2)):
            mask = os.O_TRUNC | os.O_ACCMODE
            rules[name] = _when(flags, os.O_TRUNC, refuse, mask) + _when(flags, mask, refuse, mask)
            rules[name] += allow
    if needs.ask_signals:
        rules.update(dict.fromkeys(_SIGNALS.split(), _return(_ASK)))
        rules["pidfd_send_signal"] = _return(_ERRNO | errno.ENOSYS)
        set_owner, set_owner_ex = 8, 15
        rules["fcntl"] = _when(1, set_owner, refuse) + _when(1, set_owner_ex, refuse) + allow
    if needs.ask_renames:
        rules.update(dict.fromkeys(("rename", "renameat", "renameat2"), _return(_ASK)))
    if needs.service:
        # PostgreSQL's children end if they cannot start a session, yet do not need one.
        rules["setsid"] = _return(_PRETEND)
    if needs.service and needs.loopback:  # and so System V objects of its own
        # It also wants one tiny segment. No limit would count a large one.
        small = _when(1, 0, allow, 0xFFFFFFFF & ~_SMALL_SEGMENT)
        rules["shmget"] = _when(1, 0, small, high=True) + refuse
        rules.update(shmat=allow, shmctl=allow)
    return rules


def _socket_rules(needs: Needs) -> dict[str, _Code]:
    allow, refuse = _return(_ALLOW), _return(_REFUSE)
    # A pair of streams can reach nothing else, but a datagram socket can be aimed at any address.
    pair = allow if needs.unix_sockets else _when(1, socket.SOCK_STREAM, allow, _SOCKET_TYPE)
    rules = {"socketpair": _when(0, socket.AF_UNIX, pair) + refuse}
    if needs.loopback:
        # By name, since a namespace does not confine every family: vsock reaches the hypervisor.
        usual: _Code = []
        for protocol in (0, socket.IPPROTO_TCP, socket.IPPROTO_UDP):
            usual += _when(2, protocol, allow)
        internet = _when(1, socket.SOCK_STREAM, usual, _SOCKET_TYPE)
        internet += _when(1, socket.SOCK_DGRAM, usual, _SOCKET_TYPE)
        families = _when(0, socket.AF_INET, internet) + _when(0, socket.AF_INET6, internet)
        if needs.unix_sockets:
            families += _when(0, socket.AF_UNIX, allow)
        rules.update(socket=families + refuse, bind=allow, connect=allow)
    return rules


def program(machine: str, needs: Needs) -> bytes:
    """The filter as BPF."""
    column = list(ARCHITECTURES).index(machine)
    code = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, ARCHITECTURES[machine]), *_return(_KILL)]
    code += [(_LOAD, 0, 0, 0), (_IF_ABOVE, 0, 1, NEWEST), *_return(_ERRNO | errno.ENOSYS)]
    for name, body in _rules(needs).items():
        number = NUMBERS[name][column]
        if number is not None:
            code += [(_IF_EQUAL, 0, len(body), number), *body]
    return b"".join(struct.pack("HBBI", *step) for step in code + _return(_ALLOW))


def install(code: bytes, *, listen: bool) -> int:
    """With `listen`, returns the descriptor on which the filter refers calls to the warden."""
    buffer = ctypes.create_string_buffer(code, len(code))
    header = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    # Without SPEC_ALLOW, kernels before 5.16 slow the process down, and so distort timings.
    set_filter, spec_allow, new_listener = 1, 4, 8
    flags = spec_allow | (new_listener * listen)
    return call("syscall", number_of("seccomp"), set_filter, flags, header)


def can_listen() -> bool:
    """A process can have one listener above it, and WSL2's mirrored networking is one."""

    def trial() -> None:
        prctl(PR_SET_NO_NEW_PRIVS, 1)
        install(program(os.uname().machine, Needs()), listen=True)

    return works(trial)
