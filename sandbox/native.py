"""The back ends whose warden is a child of this process: `native` and `none`."""

import functools
import os
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from . import child, seatbelt
from .protocol import Policy, Sandbox, SandboxError
from .running import run
from .session import Session

# What programs need in order to start. Not all of /usr or /etc: projects live in /usr/src, and
# passwords in /etc.
_PREFIXES = ("/", "/usr", "/usr/local")
_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_SYSTEM = (
    *(os.path.join(prefix, folder) for prefix in _PREFIXES for folder in _FOLDERS),
    *("/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew/Cellar"),
    *("/home/linuxbrew/.linuxbrew/lib", "/etc/alternatives", "/etc/fonts"),
    *("/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/os-release"),
    *("/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/debian_version"),
    *("/etc/protocols", "/etc/services", "/etc/localtime", "/etc/timezone", "/etc/locale.alias"),
    *("/etc/mime.types", "/etc/apache2/mime.types", "/etc/httpd/conf/mime.types"),
    *("/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf"),
    *("/etc/pki/ca-trust", "/etc/crypto-policies", "/dev/random", "/dev/urandom"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/self", "/sys/devices/system/cpu"),
    *("/etc/host.conf", "/etc/gai.conf", "/proc/loadavg", "/proc/uptime", "/proc/vmstat"),
    # Libraries that count processors or memory look for a container's limits, in cgroup 2 and 1.
    *(f"/sys/fs/cgroup/{name}" for name in ("cpu.max", "memory.max", "memory.high")),
    *(f"/sys/fs/cgroup/cpu/cpu.cfs_{name}_us" for name in ("quota", "period")),
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)


def open_unconfined(policy: Policy) -> Sandbox:
    """Limits and clean-up, but no isolation."""
    return Session("none", child.started("none"), policy, {"mode": "none"})


def open_native(policy: Policy, *, max_abi: int | None = None, namespaces: bool = True) -> Sandbox:
    """The keywords do without what older or stricter kernels lack, so that it can be tested."""
    readable = [os.path.realpath(path) for path in policy.readable]
    settings: dict[str, Any]
    if sys.platform == "darwin":
        settings = {"mode": "none", "wrapper": seatbelt.wrapper(policy.scratch, readable)}
    else:
        # Debian keeps each interpreter's sitecustomize in /etc.
        system = [*_SYSTEM, *map(str, Path("/etc").glob("python3*"))]
        settings = {
            "mode": "native",
            "readable": system + [path for path in readable if path not in _PREFIXES],
            "max_abi": max_abi,
            "namespaces": namespaces,
        }
    return Session("native", child.started("native"), policy, settings)


_trying = threading.Lock()


def obstacle() -> str | None:
    """Why the native back end cannot isolate on this machine, found by trying it once."""
    with _trying:
        return _tried()


@functools.cache
def _tried() -> str | None:
    if sys.platform not in ("linux", "darwin"):
        return f"it does not support {sys.platform}"
    with tempfile.TemporaryDirectory(prefix="sandbox-check-") as folder:
        outside = Path(folder).resolve()
        scratch = outside / "scratch"
        scratch.mkdir()
        try:
            sandbox = open_native(Policy(scratch, [Path(sys.prefix), Path(sys.base_prefix)]))
            try:
                if sys.platform == "darwin":
                    return seatbelt.self_check(sandbox, scratch, outside)
                script = "echo > inside; echo > ../outside"
                done = run(sandbox, ["/bin/sh", "-c", script], scratch, {}, timeout=30)
            finally:
                sandbox.close()
        except SandboxError as error:
            return error.obstacle or str(error)
        if (outside / "outside").exists():
            return "a trial write outside it was not denied"
        return None if (scratch / "inside").exists() else f"a trial failed: {done.stderr.strip()}"
