"""What a forked child does to itself before it becomes the command."""

from __future__ import annotations

import os
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from . import kernel, landlock, namespaces, seccomp, watch
from .syscalls import ARCHITECTURES

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full")


class Unavailable(Exception):
    """This machine cannot isolate."""


class Confinement:
    """Made once, in the warden. `mode` is native, docker, or none for limits alone."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._mode = settings["mode"]
        self._limits = settings["limits"]
        self._abi = 0
        self._needs = seccomp.Needs()
        self._network_each = False
        self._readable = settings.get("readable", ["/"])
        self._writable = [settings["scratch"], *_DEVICES]
        if self._mode == "native":
            self._prepare_native(settings)
        elif self._mode == "docker":
            self._prepare_docker(settings)
        if sys.platform == "linux":
            kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
        self.loopback = self._needs.loopback or (self._mode == "none" and "wrapper" not in settings)

    def _prepare_native(self, settings: dict[str, Any]) -> None:
        if not _has_filter():
            raise Unavailable("it needs a 64-bit Python on x86-64 or ARM")
        self._abi = min(landlock.abi(), settings["max_abi"] or sys.maxsize)
        if not self._abi:
            raise Unavailable("it needs Landlock, which Linux has had since 5.13")
        own_files = settings["namespaces"] and self._enter_files(settings)
        own_processes = own_files and namespaces.enter_processes()
        if own_processes:
            self._readable.append("/proc")
        loopback = own_files and kernel.works(namespaces.enter_network)
        if loopback and settings["services"]:
            namespaces.enter_network()
        self._network_each = loopback and not settings["services"]
        scopes_signals = self._abi >= landlock.SCOPES_SIGNALS
        can_ask = not scopes_signals and seccomp.can_listen()
        if not (scopes_signals or can_ask or own_processes):
            raise Unavailable("it cannot keep signals in without Linux 6.12 or user namespaces")
        self._needs = seccomp.Needs(
            freeze_metadata=not own_files,
            guard_truncation=self._abi < landlock.GUARDS_TRUNCATION,
            ask_signals=can_ask,
            ask_renames=can_ask and self._abi < landlock.ALLOWS_MOVES,
            loopback=loopback,
            unix_sockets=loopback and self._abi >= landlock.GUARDS_UNIX_SOCKETS,
        )

    def _enter_files(self, settings: dict[str, Any]) -> bool:
        paths = [os.path.realpath(settings["scratch"]), *self._readable]
        would_hide = any(path.startswith(namespaces.SHARED_MEMORY) for path in paths)
        shared_bytes = None if would_hide else self._limits["file_bytes"]
        entered = namespaces.enter_files(
            settings["scratch"], shared_bytes, as_nobody=settings["services"]
        )
        if entered and not would_hide:
            self._writable.append(namespaces.SHARED_MEMORY)
        return entered

    def _prepare_docker(self, settings: dict[str, Any]) -> None:
        """The container isolates. The filter makes code fail here as it does natively."""
        if not os.access(settings["scratch"], os.W_OK):
            raise Unavailable("its user cannot write to the scratch folder, as under userns-remap")
        # Commands run as the same user, and must not reach our streams through /proc.
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
        self._writable += [namespaces.SHARED_MEMORY]
        if landlock.abi() >= landlock.SCOPES_SIGNALS:
            self._abi = landlock.abi()
        # A socket of the host's could lie in a mounted folder, and read-only does not close it.
        guarded = self._abi >= landlock.GUARDS_UNIX_SOCKETS or not settings["mounts_folders"]
        self._needs = seccomp.Needs(loopback=True, unix_sockets=guarded)

    def apply(self, *, service: bool) -> int | None:
        """Returns a descriptor if the warden must answer for some of this command's calls."""
        os.setsid()
        _lower(resource.RLIMIT_CORE, 0)
        _lower(resource.RLIMIT_FSIZE, self._limits["file_bytes"])
        # Not RLIMIT_AS: threads reserve far more address space than they use.
        _lower(resource.RLIMIT_DATA, self._limits["memory_bytes"])
        if self._mode != "docker":
            # A backstop for the warden's own count. It covers all that the user runs, except root.
            allowance = self._limits["processes"] * watch.THREADS_PER_PROCESS
            if running := _tasks_running():
                _lower(resource.RLIMIT_NPROC, running + 2 * allowance)
        if sys.platform == "linux":
            kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
        if self._mode == "none":
            return None
        if self._network_each:
            namespaces.enter_network()
        kernel.drop_privileges()
        if self._abi:
            landlock.restrict(self._abi, self._readable, self._writable)
        if not _has_filter():  # only under Docker
            return None
        code = seccomp.program(os.uname().machine, self._needs._replace(service=service))
        if self._mode == "docker":
            with suppress(OSError):  # emulators have no seccomp
                seccomp.install(code, listen=False)
            return None
        listener = seccomp.install(code, listen=self._needs.ask_signals)
        return listener if self._needs.ask_signals else None


def _has_filter() -> bool:
    return os.uname().machine in ARCHITECTURES and sys.maxsize > 2**32


def _tasks_running() -> int | None:
    try:
        with open("/proc/loadavg") as stream:
            return int(stream.read().split()[3].split("/")[1])
    except (OSError, IndexError, ValueError):
        return None


def _lower(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    if hard != resource.RLIM_INFINITY:
        value = min(value, hard)
    try:
        resource.setrlimit(kind, (value, value))
    except (OSError, ValueError):
        if sys.platform == "linux":
            raise  # macOS refuses a data limit below what it has already mapped
