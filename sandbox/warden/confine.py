"""What a forked child does to itself before it becomes the command."""

from __future__ import annotations

import os
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from . import kernel, landlock, mounts, seccomp, watch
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
        self._filter = b""
        self._ask_signals = False
        self._readable = settings.get("readable", ["/"])
        self._writable = [settings["scratch"], *_DEVICES]
        if sys.platform == "linux":
            kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
        if self._mode == "native":
            self._prepare_native(settings)
        elif self._mode == "docker":
            self._prepare_docker(settings)

    def _prepare_native(self, settings: dict[str, Any]) -> None:
        machine = os.uname().machine
        if machine not in ARCHITECTURES or sys.maxsize < 2**32:
            raise Unavailable("it needs a 64-bit Python on x86-64 or ARM")
        self._abi = min(landlock.abi(), settings["max_abi"] or sys.maxsize)
        if not self._abi:
            raise Unavailable("it needs Landlock, which Linux has had since 5.13")
        paths = [os.path.realpath(settings["scratch"]), *self._readable]
        private = (
            settings["mounts"]
            and not any(path.startswith(mounts.SHARED_MEMORY) for path in paths)
            and mounts.enter(settings["scratch"], self._limits["file_bytes"])
        )
        if private:
            self._writable.append(mounts.SHARED_MEMORY)
        self._ask_signals = self._abi < landlock.SCOPES_SIGNALS
        self._filter = seccomp.program(
            machine,
            freeze_metadata=not private,
            guard_truncation=self._abi < landlock.GUARDS_TRUNCATION,
            ask_signals=self._ask_signals,
        )

    def _prepare_docker(self, settings: dict[str, Any]) -> None:
        """The container isolates. The filter makes code fail here as it does natively."""
        if not os.access(settings["scratch"], os.W_OK):
            raise Unavailable("its user cannot write to the scratch folder, as under userns-remap")
        # Commands run as the same user, and must not reach our streams through /proc.
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
        self._writable += [mounts.SHARED_MEMORY]
        if landlock.abi() >= landlock.SCOPES_SIGNALS:
            self._abi = landlock.abi()
        if os.uname().machine in ARCHITECTURES and sys.maxsize > 2**32:
            self._filter = seccomp.program(
                os.uname().machine, freeze_metadata=False, guard_truncation=False, ask_signals=False
            )

    def apply(self) -> int | None:
        """Returns a descriptor if the warden must vet this command's signals."""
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
        kernel.drop_privileges()
        if self._abi:
            landlock.restrict(self._abi, self._readable, self._writable)
        if self._mode == "docker":
            with suppress(OSError):  # emulators have no seccomp
                seccomp.install(self._filter, listen=False)
            return None
        listener = seccomp.install(self._filter, listen=self._ask_signals)
        return listener if self._ask_signals else None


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
