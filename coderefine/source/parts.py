"""Splits a patch into changes that can be kept or left out one by one."""

import ast
import difflib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from coderefine.errors import CoderefineError
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.outline import Piece, joined, outline

Files = Mapping[str, bytes | None]
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, eq=False)
class Change:
    """One piece of a file, before and after; or a whole file that has no outline."""

    path: str
    name: str  # "" for a whole file
    old: str
    new: str
    adds: frozenset[str] = frozenset()  # names that other changes may rely on
    removes: frozenset[str] = frozenset()
    is_support: bool = False  # an import or a new definition, of no use by itself

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}" if self.name else self.path


class Parts:
    def __init__(self, read: Callable[[str], bytes | None], files: Files) -> None:
        """`read` gives the files as they were before the patch."""
        self._read, self._files = read, files
        self._rows = {path: _row(path, read(path), files[path]) for path in sorted(files)}
        self.all = [x for row in self._rows.values() for x in row if isinstance(x, Change)]
        self._needs = {change: self._needed_by(change) for change in self.all}
        mains = [change for change in self.all if not change.is_support]
        used = self.with_needs(mains)
        # What there is to choose between. The others come with whichever of these needs them.
        self.changes = [x for x in self.all if x in mains or x not in used]

    def _needed_by(self, change: Change) -> list[Change]:
        words = set(_WORD.findall(change.new))
        return [
            other
            for other in self.all
            if other.adds & words
            or (change.removes and change.removes & set(_WORD.findall(other.old)))
            # A class that comes or goes does so with its members.
            or (other.id.startswith(f"{change.id}.") and not (change.old and change.new))
            or (change.id.startswith(f"{other.id}.") and not other.old)
        ]

    def with_needs(self, chosen: Collection[Change]) -> set[Change]:
        found, pending = set[Change](), list(chosen)
        while pending:
            if (change := pending.pop()) not in found:
                found.add(change)
                pending += self._needs[change]
        return found

    def files(
        self, chosen: Collection[Change], without: Collection[Change] = ()
    ) -> dict[str, bytes | None]:
        """The patch that makes these changes, and those that they need."""
        wanted, files = self.with_needs(chosen).difference(without), {}
        for path, row in self._rows.items():
            taken = [x in wanted for x in row if isinstance(x, Change)]
            if taken and all(taken):
                files[path] = self._files[path]
            elif any(taken):
                texts = [x if isinstance(x, str) else x.new if x in wanted else x.old for x in row]
                files[path] = (
                    SourceFile(path, self._read(path) or b"").with_text(joined(texts)).data
                )
        return files


def _row(path: str, old: bytes | None, new: bytes | None) -> list[str | Change]:
    """The file in order: unchanged text, and changes."""
    if old == new:
        return []
    if old is not None and new is not None and path.endswith(".py"):
        try:
            before, after = (outline(SourceFile(path, data).text) for data in (old, new))
            if before != after:  # else only the newlines or the encoding changed
                return list(_aligned(path, before, after))
        except (SyntaxError, CoderefineError):
            pass
    was, now = ((data or b"").decode(errors="replace") for data in (old, new))
    file = PurePosixPath(path)
    module = frozenset([file.parent.name if file.stem == "__init__" else file.stem])
    adds, removes = (module if data is None else frozenset() for data in (old, new))
    return [Change(path, "", was, now, adds, removes, is_support=old is None)]


def _aligned(path: str, before: list[Piece], after: list[Piece]) -> Iterator[str | Change]:
    old_keys, new_keys = ([piece.key for piece in pieces] for pieces in (before, after))
    matcher = difflib.SequenceMatcher(None, old_keys, new_keys, autojunk=False)
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        olds, news = before[old_from:old_to], after[new_from:new_to]
        if tag == "equal":
            for old, new in zip(olds, news, strict=True):
                yield old.text if old.text == new.text else _change(path, old, new)
        else:
            yield from (_change(path, old, None) for old in olds)
            yield from (_change(path, None, new) for new in news)


def _change(path: str, old: Piece | None, new: Piece | None) -> Change:
    piece = new or old
    assert piece
    was, now = _offered(old), _offered(new)
    adds, removes = now - was, was - now
    match old and old.node, new and new.node:
        case (ast.FunctionDef() as first, ast.FunctionDef() as second):
            if names.shape(first.args) != names.shape(second.args):  # its callers change with it
                adds, removes = adds | {first.name}, removes | {first.name}
    is_import = isinstance(piece.node, names.Import)
    # A new special method acts although nothing names it.
    is_support = bool(adds) and not removes and (is_import or (not old and not _is_special(piece)))
    return Change(
        path,
        piece.name,
        old.text if old else "",
        new.text if new else "",
        adds,
        removes,
        is_support,
    )


def _is_special(piece: Piece) -> bool:
    return piece.name.endswith("__")


def _offered(piece: Piece | None) -> frozenset[str]:
    """The names that it binds, and the attributes that it sets."""
    if not piece or not piece.node:
        return frozenset()
    inside = () if isinstance(piece.node, ast.ClassDef) else ast.walk(piece.node)
    stored = (x for x in inside if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store))
    return frozenset(names.bound(piece.node) | {x.attr for x in stored})
