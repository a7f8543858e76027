"""The project as it was at one moment, so that an edit or a branch switch cannot reach a run."""

import os
import stat
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Self

from coderefine.errors import CoderefineError
from coderefine.project import exposure, scratch
from coderefine.project.git_stub import git_stub
from coderefine.project.paths import is_environment

LARGE_FILE = 2 << 20  # linked, not copied
DATA_BUDGET = 300 << 20  # once this much is copied, all further data is linked
CROWDED = 2_000  # a folder with this many entries and no code is linked whole
MAX_FILES = 200_000

_MAX_HOPS = 40  # of links to links, as in Linux
_CODE = (".py", ".pyi", ".so", ".pyd", ".toml", ".ini", ".cfg")
_LEFT_OUT = {
    *(".git", ".hg", ".svn", ".coderefine", "__pycache__", "node_modules", ".tox", ".nox"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".direnv", ".pixi"),
}


@dataclass(frozen=True)
class Folder:
    pass


@dataclass(frozen=True)
class File:
    offset: int
    size: int
    mode: int
    modified_ns: int


@dataclass(frozen=True)
class Link:
    goal: Path  # from the project's root, unless it is absolute


class Snapshot:
    """Never changes, so threads and copies can share one.

    The bytes lie end to end in one nameless file: that is much quicker to make than a second tree,
    sandboxed code cannot reach it, and not even `kill -9` leaves it behind.
    """

    def __init__(self, source: Path, readable: Sequence[Path] = ()) -> None:
        """`readable` are real paths that the user opens to sandboxed code."""
        self.source = source
        self.entries: dict[str, Folder | File | Link] = {}  # by path, a folder before its content
        self.linked: list[Path] = []  # read where they are, so the sandbox must allow it
        self.closed: list[str] = []  # secrets left out, and links that open nothing
        self._readable = readable
        self._temporary = Path(tempfile.gettempdir()).resolve()
        self._store = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, self._store)
        self._add_folder(source, "")
        self._store.flush()

    @classmethod
    def of_project(cls, root: Path, readable: Sequence[str] = ()) -> Self:
        """With enough of `.git` for `git rev-parse`. `readable` is the setting of that name."""
        paths = [Path(os.path.realpath(root / os.path.expanduser(path))) for path in readable]
        snapshot = cls(root, paths)
        for path, data in git_stub(root).items():
            for folder in reversed(PurePosixPath(path).parents[:-1]):
                snapshot.entries[str(folder)] = Folder()
            snapshot._keep(path, data, mode=0o644, modified_ns=0)
        snapshot._store.flush()
        return snapshot

    def read(self, path: str) -> bytes | None:
        """A file's content; None if there is no such file, or it was linked rather than kept."""
        for _ in range(_MAX_HOPS):
            if isinstance(entry := self.entries.get(path), File):
                return os.pread(self._store.fileno(), entry.size, entry.offset)
            whole = PurePosixPath(path)
            for part in (whole, *whole.parents):
                if isinstance(link := self.entries.get(str(part)), Link):
                    path = (link.goal / whole.relative_to(part)).as_posix()
                    break
            else:
                break
        return None

    def _add_folder(self, folder: Path, prefix: str) -> None:
        for entry in _entries(folder):
            path, place = prefix + entry.name, Path(entry.path)
            if exposure.is_secret(place, self._readable):
                self.closed.append(path)
            elif entry.is_symlink():
                self._add_link(place, path)
            elif entry.is_file():
                with suppress(PermissionError, FileNotFoundError):
                    self._add_file(place, path, entry.stat())
            elif not entry.is_dir() or place == self._temporary:
                continue
            elif _is_crowded(place):
                self._link(path, place)
            else:
                self.entries[path] = Folder()
                self._add_folder(place, path + "/")

    def _add_file(self, file: Path, path: str, status: os.stat_result) -> None:
        too_much = status.st_size > LARGE_FILE or self._store.tell() > DATA_BUDGET
        if too_much and not path.endswith(_CODE):
            self._link(path, file)
        elif len(self.entries) >= MAX_FILES:
            raise CoderefineError(
                f"{self.source} has over {MAX_FILES:,} files; run from the project's own folder."
            )
        else:
            self._keep(path, file.read_bytes(), stat.S_IMODE(status.st_mode), status.st_mtime_ns)

    def _keep(self, path: str, data: bytes, mode: int, modified_ns: int) -> None:
        self.entries[path] = File(self._store.tell(), len(data), mode, modified_ns)
        self._store.write(data)

    def _add_link(self, link: Path, path: str) -> None:
        goal = Path(os.path.realpath(link))
        # A link to another link of the project must not vouch for it.
        first_hop = Path(os.path.normpath(link.parent / os.readlink(link)))
        inside = next((x for x in (goal, first_hop) if x.is_relative_to(self.source)), None)
        if inside:
            self.entries[path] = Link(inside.relative_to(self.source))
        elif exposure.may_follow(link, goal, self.source, self._readable):
            self._link(path, goal)
        else:
            self.entries[path] = Link(goal)
            self.closed.append(path)

    def _link(self, path: str, goal: Path) -> None:
        self.entries[path] = Link(goal)
        self.linked.append(goal)


def _discard(store: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, what is still buffered cannot be written
        store.close()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        entries = list(os.scandir(folder))
    except (PermissionError, FileNotFoundError):
        return []
    return [
        entry
        for entry in entries
        if entry.name not in _LEFT_OUT
        and not entry.name.startswith(scratch.PREFIX)
        and not (os.path.isdir(entry) and is_environment(entry.path))
    ]


def _is_crowded(folder: Path) -> bool:
    with suppress(PermissionError, FileNotFoundError):
        names = os.listdir(folder)
        plain = (not name.endswith(".py") and not exposure.has_secret_name(name) for name in names)
        return len(names) > CROWDED and all(plain)
    return False
