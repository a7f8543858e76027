"""The limits that no resource limit expresses: a whole job's processes and memory, and the disk."""

from __future__ import annotations

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress

THREADS_PER_PROCESS = 8  # on average: numerical libraries start one for each core
_ENTRY_BYTES = 4096  # what even an empty file is taken to cost
MAX_DEPTH = 100

_Entry = tuple[int, str, os.stat_result]


def processes() -> list[int]:
    """Empty without a /proc."""
    try:
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    except OSError:
        return []


def members(groups: Collection[int]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {group: [] for group in groups}
    for pid in processes():
        with suppress(OSError, KeyError):
            found[os.getpgid(pid)].append(pid)
    return found


def field(pid: int, file: str, name: bytes) -> int | None:
    """A number from one of /proc's `Name: value` files."""
    try:
        with open(f"/proc/{pid}/{file}", "rb") as stream:
            return int(stream.read().split(b"\n" + name + b":", 1)[1].split(None, 1)[0])
    except (OSError, IndexError, ValueError):
        return None


def threads(pid: int) -> int:
    try:
        return os.stat(f"/proc/{pid}/task").st_nlink - 2
    except OSError:
        return 0


def memory_hog(pids: list[int], limit: int) -> int | None:
    """The largest of these processes, if together they hold more than `limit`."""
    sizes = {pid: field(pid, "status", b"VmRSS") or 0 for pid in pids}
    if sum(sizes.values()) << 10 > limit:
        # Forks share most of their pages. Counting each page once is slow, so it comes second.
        sizes = {pid: field(pid, "smaps_rollup", b"Pss") or sizes[pid] for pid in pids}
    return max(sizes, key=sizes.__getitem__) if sum(sizes.values()) << 10 > limit else None


def walk(path: str, parent: int | None = None, depth: int = 0) -> Iterator[_Entry]:
    """Everything under a folder, as (open folder, name, status). A folder's own name is ".".

    Guests may be running, so it goes by descriptor and follows no link. It unlocks any folder that
    its owner could not list or empty. What lies too deep comes with its own name, unopened.
    """
    try:
        path = os.path.realpath(path) if parent is None else path
        mode = os.stat(path, dir_fd=parent, follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode) and mode & 0o700 != 0o700:
            os.chmod(path, mode | 0o700, dir_fd=parent, follow_symlinks=False)
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    except (OSError, NotImplementedError, ValueError):
        return
    try:
        yield folder, ".", os.fstat(folder)
        for name in os.listdir(folder):
            try:
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode) and depth < MAX_DEPTH:
                yield from walk(name, folder, depth + 1)
            else:
                yield folder, name, status
    finally:
        os.close(folder)


def disk_used(scratch: str) -> int:
    """Bytes under a folder. What is nested too deeply to be measured counts as vast."""
    return sum(
        1 << 50
        if name != "." and stat.S_ISDIR(status.st_mode)
        else max(status.st_blocks * 512, _ENTRY_BYTES)
        for _, name, status in walk(scratch)
    )


def _deleted_files(pids: list[int]) -> Iterator[tuple[int, int]]:
    """Inode and size of files that have no name any more, but are held open."""
    for pid in pids:
        with suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    status = os.stat(f"/proc/{pid}/fd/{name}")
                    if status.st_nlink == 0:
                        yield status.st_ino, status.st_blocks * 512


class Disk:
    """Walking the scratch folder is slow, so it waits until the file system has filled a little."""

    def __init__(self, scratch: str, limit: int) -> None:
        self._scratch = scratch
        self._limit = limit
        self._used = disk_used(scratch)
        self._ceiling = self._used + limit
        self._free = self._free_now()

    def _free_now(self) -> int:
        try:
            status = os.statvfs(self._scratch)
        except OSError:
            return 0
        return status.f_bfree * status.f_frsize + status.f_ffree * _ENTRY_BYTES

    def overrun(self, pids: list[int]) -> bool:
        """Past the limit and still growing. What an earlier job left does not doom the next."""
        free = self._free_now()
        self._free = max(self._free, free)
        if self._free - free < self._limit // 16:
            return False
        self._free = free
        named = disk_used(self._scratch)
        used = named + sum(dict(_deleted_files(pids)).values())
        before, self._used = self._used, named
        return used > max(self._ceiling, before + self._limit // 32)

    def settle(self) -> None:
        """Take stock after the jobs that overran have ended."""
        self._used = disk_used(self._scratch)
        self._free = self._free_now()
