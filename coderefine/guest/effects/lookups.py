"""The files and folders that an input looked at, and how the world could change each of them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any, Callable

from .. import project
from .effect import notes

_MAX_MISSED, _MAX_SAVED, _MAX_EXECUTABLE = 6, 2, 12
_OTHER_DIGITS = "text.translate(str.maketrans('123456', '234567'))"
_OTHER_LETTERS = "text.translate(str.maketrans('aeio', 'eiou'))"
_SHORTER = "''.join(text.splitlines(True)[:-1])"
_LONGER = "text + text.splitlines(True)[-1]"
_DOUBLED = f"text + {_OTHER_DIGITS}"  # the same keys, with other numbers
_SAVED_OTHERWISE = (
    r"b'\xef\xbb\xbf' + {}",
    r"{}.replace(b'\n', b'\r\n')",
    "{}.rstrip()",
    r"{} + b'\xe9'",  # not UTF-8
    "{} + '日'.encode() * 50_000",  # whatever block it is read by ends inside a character
)
# Anew, since in the sandbox `chmod` is only noted, and code that reads the mode would not see it.
_MAKING_EXECUTABLE = "_ = file.read_bytes(); file.unlink(); file.touch(0o755); file.write_bytes(_)"
# Two of one size, that begin and end alike for longer than any usual block.
_TWIN = r"file.with_name({name!r}).write_bytes({middle!r}.center(140_000, b'-') + b'\n')"
_READING = "text = file.read_text(errors='replace')"


def locating(path: str) -> str:
    """Statements that put the path in `file`, outside coderefine too."""
    if project.in_project(path + os.sep):
        return f"import pathlib; file = pathlib.Path({project.relative(path)!r})"
    search = f"pathlib.Path(tempfile.gettempdir()).rglob({os.path.basename(path)!r})"
    folder, _, rest = path.partition(f"{os.sep}pytest{os.sep}")
    if rest and folder.startswith(project.setup.scratch):
        if "tmp_path" not in notes.variables():
            return f"file = tmp_path_factory.getbasetemp() / {rest!r}"
        _, _, inside = rest.partition(os.sep)
        return f"file = tmp_path / {inside!r}"
    return f"import os, pathlib, tempfile; file = max({search}, key=os.path.getmtime)"


class Lookups:
    """Of one input. Dicts keep the order in which the paths were met."""

    def __init__(self) -> None:
        self.read: dict[str, None] = {}
        self.listed: dict[str, None] = {}
        self.missed: dict[str, None] = {}

    def note(self, paths: dict[str, None], given: Any) -> None:
        path = os.path.abspath(os.fsdecode(given))
        if path.startswith(project.setup.scratch) and not path.endswith(".py"):
            paths[path] = None

    def watch_misses(self) -> Callable[[], None]:
        """Asking whether a file exists raises no audit event. Returns what ends the watch."""
        real = os.stat

        def stat(path: Any, *args: Any, **kwargs: Any) -> os.stat_result:
            try:
                return real(path, *args, **kwargs)
            except FileNotFoundError:
                if notes.is_active and not isinstance(path, int):
                    self.note(self.missed, path)
                raise

        # Before Python 3.11, pathlib has its own reference to it.
        accessor = getattr(sys.modules.get("pathlib"), "_normal_accessor", os)

        def use(function: Any) -> None:
            for holder in (os, accessor):
                vars(holder)["stat"] = function

        use(stat)
        return lambda: use(real)

    def edits(self) -> Iterator[str]:
        files = list(filter(os.path.isfile, self.read))
        for path in files:
            for text in (_SHORTER, _OTHER_DIGITS, _OTHER_LETTERS, _LONGER, _DOUBLED):
                yield f"{locating(path)}; {_READING}; file.write_text({text})"
        for path in files[:_MAX_SAVED]:
            for data in _SAVED_OTHERWISE:
                yield f"{locating(path)}; file.write_bytes({data.format('file.read_bytes()')})"
            yield f"{locating(path)}; file.chmod(0o755)"
            yield f"{locating(path)}; file.unlink()"
        if files:
            yield "; ".join(f"{locating(x)}; {_MAKING_EXECUTABLE}" for x in files[:_MAX_EXECUTABLE])
        for path in islice((x for x in self.missed if not os.path.lexists(x)), _MAX_MISSED):
            yield from _creating(path, files)
        for folder in islice(filter(os.path.isdir, self.listed), 2):
            yield from _crowding(folder)


def _creating(path: str, files: list[str]) -> Iterator[str]:
    """It appears, with other contents than the file that was found in its stead."""
    folder = os.path.dirname(path)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    making = f"{locating(folder)}; file = file / {os.path.relpath(path, folder)!r}"
    making += "; file.parent.mkdir(parents=True, exist_ok=True)"
    likest = sorted(files, key=lambda each: _unlikeness(each, path))
    for other in likest[:1]:
        for text in (_OTHER_DIGITS, _OTHER_LETTERS):
            yield f"{locating(other)}; {_READING}; {making}; file.write_text({text})"
    if not likest:
        yield f"{making}; file.write_text('')"


def _unlikeness(one: str, other: str) -> list[bool]:
    """In name, then in suffix."""
    return [part(one) != part(other) for part in (os.path.basename, _suffix)]


def _suffix(path: str) -> str:
    _, suffix = os.path.splitext(path)
    return suffix


def _crowding(folder: str) -> Iterator[str]:
    """Named like a file that is there: ordinary, hidden, in capitals, twins; a folder; links."""
    paths = (os.path.join(folder, name) for name in sorted(os.listdir(folder)))
    by_suffix = {_suffix(x): x for x in paths if os.path.isfile(x)}
    for path in islice((x for x in by_suffix.values() if not x.endswith(".py")), _MAX_SAVED):
        name, found = os.path.basename(path), locating(path)
        for new in (f"a{name}", f".{name}", f"a{name}".upper()):
            yield f"{found}; file.with_name({new!r}).write_bytes(file.read_bytes())"
        twins = (_TWIN.format(name=x + name, middle=x.encode()) for x in "ab")
        yield "; ".join([found, *twins])
        yield f"{found}; file.with_name({'a' + name!r}).mkdir()"
        yield f"{found}; file.with_name({'a' + name!r}).symlink_to(file.name)"
        yield f"{found}; file.with_name({'a' + name!r}).symlink_to('nowhere')"
        making = "file.with_name('more').mkdir(); file.with_name('linked').symlink_to('more')"
        yield f"{found}; {making}; file.rename(file.with_name('more') / file.name)"
        yield f"{found}; file.unlink()"
