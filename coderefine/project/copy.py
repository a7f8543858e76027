"""The scratch copy of a project: the only tree that sandboxed code sees."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from coderefine.project.exposure import has_secret_name
from coderefine.project.snapshot import File, Link, Snapshot


class _Stamp(NamedTuple):
    """Enough to tell that an entry was changed. A folder has only its type."""

    mode: int
    size: int = 0
    modified_ns: int = 0


class Copy:
    def __init__(
        self, source: Path | Snapshot, folder: Path, files: Mapping[str, bytes | None]
    ) -> None:
        """`files` replaces (None: removes) files of the source."""
        self.snapshot = source if isinstance(source, Snapshot) else Snapshot(source)
        self.source, self.folder = self.snapshot.source, folder
        self.linked = self.snapshot.linked  # what the sandbox must let the copy's links read
        self._files = dict(files)
        folder.mkdir(parents=True)
        for path in self.snapshot.entries:
            self._place(path)
        self._write(self._files)
        self._state = self._stat()

    def pristine(self, path: str) -> bytes | None:
        """A file as the copy began with it, whatever has happened there since."""
        return self._files[path] if path in self._files else self.snapshot.read(path)

    def _place(self, path: str) -> None:
        here, entry = self.folder / path, self.snapshot.entries[path]
        if isinstance(entry, Link):
            here.symlink_to(self.folder / entry.goal)
        elif isinstance(entry, File):
            with open(here, "xb") as stream:
                stream.write(self.snapshot.read(path) or b"")
                stream.flush()
                os.fchmod(stream.fileno(), entry.mode & 0o777)
                os.utime(stream.fileno(), ns=(entry.modified_ns, entry.modified_ns))
        else:
            here.mkdir(exist_ok=True)

    def _write(self, files: Mapping[str, bytes | None]) -> None:
        for path, data in files.items():
            file = self._destination(path)
            if file is None:
                continue
            # Bytecode is trusted by size and whole seconds, so a quick edit would run old code.
            for cached in file.parent.glob("__pycache__/*.pyc"):
                if cached.name.startswith(file.stem + "."):
                    cached.unlink()
            _remove(file)
            if data is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
                if isinstance(entry := self.snapshot.entries.get(path), File):
                    file.chmod(file.stat().st_mode | entry.mode & 0o111)

    def _destination(self, path: str) -> Path | None:
        """None for a secret, and for what lies in a linked folder."""
        file = Path(os.path.realpath(self.folder / path))
        if has_secret_name(file.name) and path not in self.snapshot.entries:
            return None
        if file.is_relative_to(self.folder):
            return file
        link = self.folder / path  # to the user's own file, so the link itself is replaced
        return link if link.parent.resolve().is_relative_to(self.folder) else None

    def _stat(self) -> dict[str, _Stamp]:
        state = {}
        for folder, folders, names in os.walk(self.folder):
            prefix = os.path.relpath(folder, self.folder)
            for name in (*folders, *names):
                try:
                    status = os.lstat(os.path.join(folder, name))
                except FileNotFoundError:  # a starting worker's half-written bytecode
                    continue
                state[os.path.normpath(os.path.join(prefix, name))] = (
                    _Stamp(stat.S_IFDIR)
                    if stat.S_ISDIR(status.st_mode)
                    else _Stamp(status.st_mode, status.st_size, status.st_mtime_ns)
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
            if path in self.snapshot.entries:
                self._place(path)
                self._give_to_owner(path)
            elif stat.S_ISDIR(self._state[path].mode):
                (self.folder / path).mkdir(exist_ok=True)
        # Last, as one may be written through a link that has only now come back.
        self._write({x: data for x, data in self._files.items() if self._was_lost(x, now)})
        self._state = self._stat()

    def _was_lost(self, path: str, now: Mapping[str, _Stamp]) -> bool:
        file = self._destination(path)
        names = (path, os.path.relpath(file, self.folder)) if file else ()
        return any(now.get(name) != self._state.get(name) for name in names)

    def _give_to_owner(self, path: str) -> None:
        """Under Docker, root's guests run as another user, to whom the copy belongs."""
        owner = self.folder.stat()
        if os.geteuid() == 0 and owner.st_uid != 0:
            os.lchown(self.folder / path, owner.st_uid, owner.st_gid)

    @contextmanager
    def changed(self, files: Mapping[str, bytes | None]) -> Iterator[None]:
        self.restore(keep_new=True)
        outer = self._files, self._state
        self._write(files)
        self._files, self._state = {**self._files, **files}, self._stat()
        try:
            yield
        finally:
            self._files, self._state = outer
            self.restore()

    def tidy(self) -> None:
        """As `restore`, but bytecode stays."""
        self._state |= {path: x for path, x in self._stat().items() if "__pycache__" in path}
        self.restore()

    def borrow_bytecode(self, other: "Copy") -> None:
        """It is valid here too, since both have the snapshot's time stamps."""
        for path, stamp in other._state.items():
            is_plain = path.endswith(".pyc") and "-pytest-" not in path and stat.S_ISREG(stamp.mode)
            if is_plain and path not in self._state and (self.folder / path).parent.parent.is_dir():
                (self.folder / path).parent.mkdir(exist_ok=True)
                with suppress(OSError):
                    shutil.copyfile(other.folder / path, self.folder / path, follow_symlinks=False)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
