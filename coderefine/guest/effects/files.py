"""What happens to files and their modes. All of it is undone after each input."""

from __future__ import annotations

import contextlib
import io
import marshal
import mmap
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable
from functools import partial
from itertools import zip_longest
from typing import Any, Callable, NamedTuple

from ...wire.digests import digest
from .. import masks, operands, project
from .effect import Change, Effect, audit, notes
from .lookups import Lookups, locating

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# Audit events and their arguments. Each path changes, and starts from the matching open folder.
_CHANGING = {
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), ("path", "folder")),
    **dict.fromkeys(("os.rename", "os.link"), ("path", "path", "folder", "folder")),
    "os.mkdir": ("path", "mode", "folder"),
    "os.symlink": ("text", "path", "folder"),
    "os.truncate": ("path", "length"),
}
_OPEN = "/proc/self/fd"
# SQLite keeps a database's unfinished writes in files beside it.
_DATABASE_ENDINGS = ("", "-journal", "-wal", "-shm")
_FOLDER, _LINK = b"<folder>", b"<link to> "
_SHOWN_BYTES, _MAX_CLEANED = 4000, 4
_JOURNAL_BYTES, _END = 16 << 20, marshal.dumps(None)
_IMPORT_FRAMES = 7  # how far up the stack to look for the importer

databases: set[str] = set()  # files whose rows are compared, and not their bytes


class _State(NamedTuple):
    content: Any  # bytes, or None if there is no file
    mode: int


def _state(path: str) -> _State:
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return _State(_LINK + os.fsencode(os.readlink(path)), 0o777)
        if stat.S_ISDIR(mode):
            return _State(_FOLDER, stat.S_IMODE(mode))
        with open(path, "rb", buffering=0) as file:
            return _State(file.read(), stat.S_IMODE(mode))
    except (OSError, ValueError):
        return _State(None, 0)


def is_harmless(event: str, args: Any) -> bool:
    """Whether that audit event changes nothing outside the process."""
    if event == "open":
        given, _, flags = args
        return not flags & _WRITING or given == os.devnull or _is_importing()
    if event == "sqlite3.connect":
        (given,) = args
        return bool(re.search(r"^$|:memory:|[?&]mode=memory", os.fsdecode(given)))
    return event in ("os.listdir", "os.scandir") or (event in _CHANGING and _is_importing())


class Files(Effect):
    kind, aspect, verb = "files", "the files that it writes", "leaves {name} as"

    def __init__(self) -> None:
        self._before: dict[str, _State] = {}
        self._told: dict[str, _State] = {}  # as of the last step that changed each
        self._modes: dict[str, int] = {}  # the sandbox lets `chmod` succeed without doing it
        self._lookups = Lookups()
        self._end_watch: Callable[[], object] = tuple
        self._journal = mmap.mmap(-1, _JOURNAL_BYTES)  # `_before`, for a killed fork's parent

    def install(self) -> None:
        audit(_CHANGING, self._changing)
        audit(("open",), self._opening)
        audit(("os.listdir", "os.scandir"), self._listing)
        audit(("os.chmod",), self._changing_mode)
        audit(("sqlite3.connect",), self._connecting)

    def open(self) -> None:
        self._journal[: len(_END)] = _END
        self._journal.seek(0)

    def _changing(self, event: str, args: Any) -> None:
        named = list(zip(_CHANGING[event], args))
        given, folders = ([x for kind, x in named if kind == each] for each in ("path", "folder"))
        paths = [self.will_change(_within(*each)) for each in zip_longest(given, folders)]
        if event == "os.rename" and all(paths):  # a folder takes its contents along
            old, new = paths
            moved = (new + each.removeprefix(old) for each in _inside(old))
            for path in (each for each in moved if each not in self._before):
                self._keep(path)

    def _connecting(self, event: str, args: Any) -> None:
        (path,) = args
        if os.fspath(path) not in (":memory:", "") and not os.fsdecode(path).startswith("file:"):
            self.will_change(path)

    def _changing_mode(self, event: str, args: Any) -> None:
        given, mode, folder = args
        given = f"{_OPEN}/{given}" if isinstance(given, int) else _within(given, folder)
        if path := self.will_change(given):
            self._modes[path] = mode

    def _opening(self, event: str, args: Any) -> None:
        given, mode, flags = args
        if flags & _WRITING:
            self.will_change(given)
            if mode is None and not os.path.isabs(given):  # `os.open` does not tell its `dir_fd`
                for folder in _open_folders():
                    self.will_change(_within(given, folder))
        elif not _is_importing():
            self._reading(given, self._lookups.read)

    def _listing(self, event: str, args: Any) -> None:
        (given,) = args
        if not _is_importing():
            self._reading("." if given is None else given, self._lookups.listed)

    def _reading(self, given: Any, paths: dict[str, None]) -> None:
        if not isinstance(given, (str, bytes, os.PathLike)):
            return
        try:
            os.close(os.open(given, os.O_RDONLY | os.O_NONBLOCK))
        except PermissionError:
            notes.denied.append(f"reads {os.path.abspath(os.fsdecode(given))}, outside the project")
        except FileNotFoundError:
            paths = self._lookups.missed
        except (OSError, ValueError):
            return
        self._lookups.note(paths, given)

    def will_change(self, given: Any) -> str:
        if isinstance(given, int) or _is_importing():
            return ""
        folder, name = os.path.split(os.fsdecode(given))
        link = os.path.join(os.path.realpath(folder), name)
        is_new = link.startswith(project.setup.scratch) and link not in self._before
        if is_new and os.path.islink(link):
            self._keep(link)  # it may be the link that changes, or what it leads to
        path = os.path.realpath(link)
        if path == os.devnull or path.startswith("/dev/shm/"):
            return ""
        if not path.startswith(project.setup.scratch + os.sep):
            notes.deny(f"writes {path}, outside the project")
        for each in (path, *_inside(path)):
            if each not in self._before:
                self._keep(each)
        return path

    def _keep(self, path: str) -> None:
        self._before[path] = before = _state(path)
        with contextlib.suppress(ValueError):  # the journal is full
            self._journal.write(marshal.dumps((path, *before)) + _END)
            self._journal.seek(-len(_END), os.SEEK_CUR)

    def rescue(self) -> None:
        """Undo what a fork did before it was killed."""
        entries = io.BytesIO(self._journal)
        with contextlib.suppress(EOFError, ValueError, TypeError):
            for path, content, mode in iter(lambda: marshal.load(entries), None):
                self._before[path] = _State(_FOLDER if content == _FOLDER else content, mode)
        self.undo()

    def start(self, *, thorough: bool) -> None:
        self._lookups = Lookups()
        if operands.surveying:
            self._end_watch = self._lookups.watch_misses()
        for path in databases - self._before.keys():
            self._keep(path)

    def changes(self) -> Iterable[Change]:
        of_databases = {path + ending for path in databases for ending in _DATABASE_ENDINGS}
        for path, before in sorted(self._before.items()):
            now = _state(path)
            now = now._replace(mode=self._modes.get(path, now.mode))
            if now == self._told.get(path, before) or path in of_databases:
                continue
            self._told[path] = now
            name = project.relative(path) if project.in_project(path) else masks.masked(path)
            found = locating(path)
            yield Change(
                name, _shown(now.content), f"{found}; file.is_file() and file.read_bytes()"
            )
            if now.content is not None:
                yield Change(
                    f"the mode of {name}", oct(now.mode), f"{found}; oct(file.stat().st_mode)"
                )

    def edits(self) -> Iterable[str]:
        yield from self._lookups.edits()
        made = [x for x, was in self._before.items() if was.content is None and os.path.isdir(x)]
        for folder in made[-_MAX_CLEANED:]:  # the steps found it missing, and may do so again
            # Not deleted, since a reproducer may find the user's own folder there.
            yield f"{locating(folder)}; file.rename(file.with_name(file.name + '.moved'))"

    def undo(self) -> bool:
        self._end_watch()
        self._end_watch = tuple
        for path, before in sorted(self._before.items()):
            with contextlib.suppress(OSError):
                _put_back(path, before.content)
                if before.content is not None and _state(path).mode != before.mode:
                    _put_mode_back(path, before)
        self._before.clear()
        self._told.clear()
        self._modes.clear()
        self.open()
        return True


def _within(path: Any, folder: int | None) -> Any:
    """`folder` is a descriptor, as given for `dir_fd`."""
    if folder is None or folder < 0:
        return path
    return os.path.join(_OPEN, str(folder), os.fsdecode(path))


def _open_folders() -> Iterable[int]:
    for number in os.listdir(_OPEN) if os.path.isdir(_OPEN) else ():
        path = os.path.realpath(f"{_OPEN}/{number}")
        if path.startswith(project.setup.scratch) and os.path.isdir(path):
            yield int(number)


def _inside(folder: str) -> list[str]:
    return [os.path.join(top, x) for top, inner, names in os.walk(folder) for x in inner + names]


def _shown(content: bytes | None) -> str | None:
    if content is None:
        return None
    text = masks.masked(content.decode("latin-1"))
    return text if len(text) <= _SHOWN_BYTES else f"{text[:_SHOWN_BYTES]}… {digest(text)}"


def _is_link(content: bytes | None) -> bool:
    return content is not None and content.startswith(_LINK)


def _put_back(path: str, content: bytes | None) -> None:
    now = _state(path).content
    if now == content:
        return
    if now is _FOLDER:
        shutil.rmtree(path)
    elif now is not None and (content in (None, _FOLDER) or _is_link(now) or _is_link(content)):
        os.remove(path)
    if content is _FOLDER:
        os.mkdir(path)
    elif content and _is_link(content):
        os.symlink(content.removeprefix(_LINK), path)
    elif content is not None:
        with open(path, "wb") as file:
            file.write(content)


def _put_mode_back(path: str, before: _State) -> None:
    os.chmod(path, before.mode)
    is_plain = before.content is not _FOLDER and not _is_link(before.content)
    if is_plain and _state(path).mode != before.mode:  # the sandbox did not let that happen
        os.remove(path)
        with open(path, "wb", opener=partial(os.open, mode=before.mode)) as file:
            file.write(before.content)


def _is_importing() -> bool:
    """A lazy import searches folders and writes bytecode; neither is the step's doing."""
    frame: Any = sys._getframe(1)
    for _ in range(_IMPORT_FRAMES):
        if frame is None:
            break
        if frame.f_code.co_filename.startswith("<frozen importlib._bootstrap_external"):
            return True
        frame = frame.f_back
    return False
