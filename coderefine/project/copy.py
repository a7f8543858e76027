"""The scratch copy of a project: the only tree that sandboxed code sees."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from coderefine.errors import CoderefineError

LARGE_FILE = 2 << 20  # linked, not copied
DATA_BUDGET = 300 << 20  # once this much is copied, all further data is linked
CROWDED = 2_000  # a folder with this many entries and no code is linked whole
MAX_FILES = 200_000

_CODE = (".py", ".pyi", ".so", ".pyd", ".toml", ".ini", ".cfg")
_LEFT_OUT = {
    *(".git", ".hg", ".svn", ".coderefine", "__pycache__", "node_modules", ".tox", ".nox"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".direnv", ".pixi"),
}
_SECRET = re.compile(
    r"\.env(rc|\..*)?|.*\.env|\.(git-credentials|netrc|pypirc|npmrc|ssh|aws|gnupg|docker|kube)"
    r"|\.?secrets?(\.(toml|ya?ml|json))?|id_(rsa|ed25519|ecdsa)|gha-creds-.*"
)


class Copy:
    def __init__(self, source: Path, folder: Path, files: Mapping[str, bytes | None]) -> None:
        """`files` replaces (None: removes) files of the source."""
        self.source, self.folder = source, folder
        self.linked: list[Path] = []  # what the sandbox must let the copy's links read
        self._files = dict(files)
        self._copied: set[str] = set()
        self._bytes = 0
        self._fill(source, folder)
        self._write(self._files)
        self._state = self._stat()

    def _fill(self, source: Path, folder: Path) -> None:
        folder.mkdir(parents=True)
        for entry in _entries(source):
            here = folder / entry.name
            if entry.is_symlink():
                self._relink(Path(entry.path), here)
            elif entry.is_dir():
                if _is_crowded(entry.path):
                    self._link(entry, here)
                elif not self.folder.is_relative_to(entry.path):
                    self._fill(Path(entry.path), here)
            elif entry.is_file():
                self._copy(entry, here)

    def _copy(self, entry: os.DirEntry[str], here: Path) -> None:
        size = entry.stat().st_size
        if not entry.name.endswith(_CODE) and (size > LARGE_FILE or self._bytes > DATA_BUDGET):
            self._link(entry, here)
            return
        if len(self._copied) >= MAX_FILES:
            raise CoderefineError(
                f"{self.source} has over {MAX_FILES:,} files; run from the project's own folder."
            )
        with suppress(PermissionError, FileNotFoundError):
            shutil.copy2(entry.path, here)
            self._bytes += size
            self._copied.add(str(here.relative_to(self.folder)))

    def _link(self, entry: os.DirEntry[str], here: Path) -> None:
        here.symlink_to(entry.path)
        self.linked.append(Path(entry.path))

    def _relink(self, link: Path, here: Path) -> None:
        """A link within the project stays within the copy. One that leaves it grants nothing."""
        goal = Path(os.path.realpath(link))
        inside = goal.is_relative_to(self.source)
        here.symlink_to(self.folder / goal.relative_to(self.source) if inside else goal)

    def _write(self, files: Mapping[str, bytes | None]) -> None:
        for path, data in files.items():
            file = Path(os.path.realpath(self.folder / path))
            if _SECRET.fullmatch(file.name):
                continue
            if not file.is_relative_to(self.folder):  # a link to the user's own file
                file = self.folder / path
                if not file.parent.resolve().is_relative_to(self.folder):
                    continue
            # Bytecode is trusted by size and whole seconds, so a quick edit would run old code.
            for cached in file.parent.glob("__pycache__/*.pyc"):
                if cached.name.startswith(file.stem + "."):
                    cached.unlink()
            _remove(file)
            if data is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)

    def _stat(self) -> dict[str, tuple[int, ...]]:
        state: dict[str, tuple[int, ...]] = {}
        for folder, folders, names in os.walk(self.folder):
            prefix = os.path.relpath(folder, self.folder)
            for name in (*folders, *names):
                try:
                    status = os.lstat(os.path.join(folder, name))
                except FileNotFoundError:  # a starting worker's half-written bytecode
                    continue
                written = () if name in folders else (status.st_size, status.st_mtime_ns)
                state[os.path.normpath(os.path.join(prefix, name))] = (
                    status.st_mode >> 12,
                    *written,
                )
        return state

    def restore(self, *, keep_new: bool = False) -> None:
        """Undo what sandboxed code did here, so that no candidate leaves anything for the next."""
        now = self._stat()
        for path in sorted(now):
            if now[path] != self._state.get(path, now[path] if keep_new else None):
                _remove(self.folder / path)
        for path in sorted(self._state):
            if now.get(path) == self._state[path]:
                continue
            here, there = self.folder / path, self.source / path
            if path in self._files:
                self._write({path: self._files[path]})
            elif there.is_symlink():
                self._relink(there, here)
            elif there in self.linked:
                here.symlink_to(there)
            elif path in self._copied and there.is_file():
                shutil.copyfile(there, here)
                shutil.copymode(there, here)
            elif len(self._state[path]) == 1:
                here.mkdir(exist_ok=True)
        self._state = self._stat()

    @contextmanager
    def changed(self, files: Mapping[str, bytes | None]) -> Iterator[None]:
        self.restore(keep_new=True)
        self._write(files)
        try:
            yield
        finally:
            self.restore()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        entries = list(os.scandir(folder))
    except PermissionError:
        return []
    return [
        entry
        for entry in entries
        if entry.name not in _LEFT_OUT
        and not (_SECRET.fullmatch(entry.name) and not os.path.exists(f"{entry.path}/__init__.py"))
        and not (entry.is_dir() and _is_environment(entry.path))
    ]


def _is_environment(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, mark)) for mark in ("pyvenv.cfg", "conda-meta"))


def _is_crowded(folder: str) -> bool:
    with suppress(PermissionError):
        names = os.listdir(folder)
        plain = (not name.endswith(".py") and not _SECRET.fullmatch(name) for name in names)
        return len(names) > CROWDED and all(plain)
    return False
