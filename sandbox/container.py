"""The Docker back end: one warm container, whose first process is the warden.

Docker closes the warden's input when our connection drops, and removes the container when the
warden exits. So nothing is left even if this process is killed outright.
"""

import os
import socket
import struct
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from .protocol import Policy, Sandbox, SandboxError
from .session import WARDEN_ARGUMENTS, Session
from .warden import watch

LABEL = "coderefine.sandbox"
MAX_CORES = 4

_GUEST_OF_ROOT = 65532  # a user who is nobody on the host, and not even `nobody`
_UNSTARTED_SECONDS = 120  # a younger container may be one that another host is about to start
_LOST = "The Docker daemon was lost during the run; start it again and retry."


def connect() -> Any:
    """A low-level client of a daemon that has answered."""
    import docker

    try:
        client = docker.from_env(timeout=60).api
        client.ping()
    except (docker.errors.DockerException, OSError) as error:  # requests' errors are OSErrors
        if "Permission denied" in str(error):
            raise SandboxError(
                "This user may not use the Docker daemon; join the `docker` group, or run Docker "
                "rootless."
            ) from error
        raise SandboxError(
            "The Docker daemon does not answer; start Docker, or set DOCKER_HOST to where it runs."
        ) from error
    return client


def open_container(policy: Policy, image: str) -> Sandbox:
    import docker

    client = connect()
    try:
        link = _Container(client, policy, image)
    except (docker.errors.DockerException, OSError) as error:
        client.close()
        raise SandboxError(_explain(error, image)) from error
    settings = {"mode": "docker", "mounts_folders": any(map(os.path.isdir, policy.readable))}
    return Session("docker", link, policy, settings)


def _explain(error: Exception, image: str) -> str:
    words = str(getattr(error, "explanation", None) or "").strip()
    if not words:
        return _LOST
    if "no such image" in words.lower():
        return (
            f"Docker has no image {image!r}, and none is pulled unasked; "
            f"run `docker pull {image}`, or name another with --image."
        )
    if "executable file not found" in words:
        return f"The image {image!r} has no python3 on its PATH; name one that has with --image."
    if "bind source path" in words or "mounts denied" in words.lower():
        return (
            "The Docker daemon cannot see this machine's temporary folder; use a local daemon, "
            "or set TMPDIR to a folder that it shares."
        )
    return f"Docker could not start {image!r} ({words.splitlines()[0]}); check it or --image."


class _Container:
    """A link to a warden over a container's attached streams."""

    def __init__(self, client: Any, policy: Policy, image: str) -> None:
        self._client = client
        self._image = image
        self._scratch = os.path.abspath(policy.scratch)
        self._errors, self._has_spoken = b"", False
        self._socket: socket.socket | None = None
        daemon = client.info()
        self._user = _guest_user(daemon)
        _remove_unstarted(client)
        self._accounts = _accounts(self._user, policy.scratch) if policy.services else None
        self._id = self._create(policy, min(daemon["NCPU"], MAX_CORES), daemon)
        try:
            self.before_spawn()
            wanted = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            self._attached = client.attach_socket(self._id, params=wanted)
            connection = getattr(self._attached, "_sock", self._attached)
            connection.settimeout(None)
            self._socket, self._stream = connection, connection.makefile("rb")
            client.start(self._id)
        except BaseException:
            self.close()
            raise

    def _create(self, policy: Policy, cores: int, daemon: dict[str, Any]) -> str:
        from docker.types import LogConfig, Mount

        limits = policy.limits
        paths = {os.path.abspath(path): True for path in policy.readable if Path(path).exists()}
        paths[self._scratch] = False
        mounts = [Mount(path, path, "bind", read_only) for path, read_only in paths.items()]
        if self._accounts:
            mounts.append(Mount("/etc/passwd", self._accounts.name, "bind", read_only=True))
        # The warden holds each job to its limits. The container's are a backstop for all together.
        host = self._client.create_host_config(
            mounts=mounts,
            network_mode="none",
            ipc_mode="private",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=2 * limits.memory_bytes,
            memswap_limit=2 * limits.memory_bytes,
            pids_limit=2 * limits.processes * watch.THREADS_PER_PROCESS,
            nano_cpus=cores * 10**9 if daemon.get("CpuCfsQuota") else None,
            shm_size=limits.file_bytes,
            init=False,
            auto_remove=True,
            log_config=LogConfig(type="none"),
        )
        created = self._client.create_container(
            self._image,
            entrypoint=["python3"],
            command=list(WARDEN_ARGUMENTS),
            user="{}:{}".format(*self._user),
            working_dir="/",
            stdin_open=True,  # and, as we attach, closed when we go
            labels={LABEL: str(os.getpid())},
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,  # a proxy's address can hold a password
            host_config=host,
        )
        return str(created["Id"])

    def before_spawn(self) -> None:
        user, _ = self._user
        if os.geteuid() == 0 and user != 0:
            _hand_over(self._scratch, user)

    def read(self) -> bytes:
        while len(header := self._stream.read(8)) == 8:
            stream, size = struct.unpack(">BxxxI", header)
            data: bytes = self._stream.read(size)
            if stream == 1 and data:
                self._has_spoken = True
                return data
            self._errors = (self._errors + data)[-2000:]
        return b""

    def write(self, data: bytes) -> None:
        assert self._socket
        self._socket.sendall(data)

    def lost(self, groups: Iterable[int]) -> str:
        if not self._remove():
            return _LOST
        if words := self._errors.decode(errors="replace").strip().splitlines():
            fix = "retry" if self._has_spoken else "use an --image whose python3 is 3.9 or later"
            return f"The container of {self._image!r} stopped ({words[-1]}); {fix}."
        return "The sandbox's container was stopped during the run; check Docker and retry."

    def _remove(self) -> bool:
        """Whether the daemon answered."""
        from docker.errors import APIError

        try:
            with suppress(APIError):  # gone already, or going
                self._client.remove_container(self._id, force=True, v=True)
            with suppress(APIError):
                self._client.wait(self._id, timeout=30, condition="removed")
        except OSError:
            return False
        return True

    def close(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._stream.close()
            self._attached.close()
            self._socket.close()
        self._remove()
        self._client.close()
        if self._accounts:
            self._accounts.close()


def _accounts(user: tuple[int, int], scratch: Path) -> IO[str]:
    """An /etc/passwd that knows the guest, as PostgreSQL demands; kept where no guest can write."""
    file = tempfile.NamedTemporaryFile("w", dir=scratch.parent)  # noqa: SIM115
    file.write("root:x:0:0::/root:/bin/sh\nguest:x:{}:{}::/:/bin/sh\n".format(*user))
    file.flush()
    os.chmod(file.name, 0o644)
    return file


def _guest_user(daemon: dict[str, Any]) -> tuple[int, int]:
    """Whoever lets host and guest share files, so long as that is not the machine's root."""
    if "name=rootless" in (daemon.get("SecurityOptions") or ()):
        return 0, 0  # which such a daemon maps to its own unprivileged user
    if os.geteuid() == 0:
        return _GUEST_OF_ROOT, _GUEST_OF_ROOT
    return os.geteuid(), os.getegid()


def _remove_unstarted(client: Any) -> None:
    """A host killed between creating its container and starting it could not arrange removal."""
    from docker.errors import APIError

    for found in client.containers(all=True, filters={"label": LABEL, "status": "created"}):
        if found["Created"] < time.time() - _UNSTARTED_SECONDS:
            with suppress(APIError):
                client.remove_container(found["Id"], v=True)


def _hand_over(scratch: str, user: int) -> None:
    """Give root's files to the guest: those there now by owner, and later ones by default ACL."""
    owner, named_user, group, mask, others, anyone = 1, 2, 4, 16, 32, 0xFFFFFFFF
    entries = [(owner, 7, anyone), (named_user, 7, user), (group, 0, anyone)]
    entries += [(mask, 7, anyone), (others, 0, anyone)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    for folder, name, status in watch.walk(scratch):
        if status.st_uid == user:
            continue
        with suppress(OSError):  # a running guest removed it, or the file system has no ACLs
            os.chown(name, user, user, dir_fd=folder, follow_symlinks=False)
            if name == "." and hasattr(os, "setxattr"):
                os.setxattr(folder, "system.posix_acl_default", acl)
