"""The project's modules as a whole: their names, what each imports, and who uses what."""

import ast
import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from pathlib import PurePosixPath

from coderefine.errors import CoderefineError
from coderefine.source import names
from coderefine.source.files import SourceFile
from coderefine.source.patch import Reader


def stem_of(path: str) -> str:
    """The last part of the module's name."""
    file = PurePosixPath(path)
    return file.parent.name if file.name == "__init__.py" else file.stem


class Modules:
    """Files are read and parsed only as they are asked about."""

    def __init__(self, paths: Collection[str], read: Reader) -> None:
        self.paths = sorted(path for path in paths if path.endswith(".py"))
        self._read = read
        self.file = cache(self._file)
        self.imported_by = cache(self._imported_by)
        self._paths_with = cache(self._search)

    def read(self, path: str) -> bytes:
        return self._read(path) or b""

    def _file(self, path: str) -> SourceFile:
        """Empty if it is missing, or cannot be parsed."""
        file = SourceFile(path, self.read(path))
        try:
            file.tree  # noqa: B018
        except CoderefineError:
            return SourceFile(path, b"")
        return file

    def mentioning(self, words: Collection[str]) -> Iterator[SourceFile]:
        return map(self.file, self._paths_with(frozenset(words)))

    def _search(self, words: frozenset[str]) -> list[str]:
        either = b"|".join(re.escape(word.encode()) for word in words)
        pattern = re.compile(rb"\b(%s)\b" % either)
        # Several times quicker than the pattern, which then runs on few files.
        texts = ((x, self.read(x)) for x in self.paths if words)
        likely = ((x, text) for x, text in texts if any(each.encode() in text for each in words))
        return [path for path, text in likely if pattern.search(text)]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Under every name that some source root would give it."""
        found: dict[str, list[str]] = {}
        packages = {path.removesuffix("/__init__.py") for path in self.paths}
        for path in self.paths:
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            for start in range(len(parts)):
                if "/".join(parts[:start]) not in packages:
                    found.setdefault(".".join(parts[start:]), []).append(path)
        return found

    def find(self, name: str, importer: str = "", level: int = 0) -> list[str]:
        """The files that `from NAME import` could mean there."""
        if level:
            *folders, _ = importer.split("/")
            name = ".".join([*folders[: len(folders) - level + 1], *filter(None, [name])])
        return self._by_name.get(name, [])

    def _imported_by(self, path: str) -> frozenset[str]:
        found: set[str] = set()
        for node in ast.walk(self.file(path).tree):
            if isinstance(node, ast.Import):
                found.update(x for alias in node.names for x in self.find(alias.name))
            elif isinstance(node, ast.ImportFrom):
                inner = (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)
                for name in (node.module or "", *inner):
                    found.update(self.find(name, path, node.level))
        folders = {folder for each in found for folder in PurePosixPath(each).parents}
        return frozenset(found | {f"{each}/__init__.py" for each in folders} & set(self.paths))

    def bound_by(self, path: str) -> tuple[str, ...]:
        """Its names. A package that imports a module of its own has that one's too."""
        found, (package, _, name) = names.bound(*self.file(path).tree.body), path.rpartition("/")
        if name == "__init__.py":
            found.update(stem_of(x) for x in self.imported_by(path) if x.startswith(f"{package}/"))
        return tuple(sorted(found))

    def may_reach(self, path: str, goals: Collection[str]) -> bool:
        """Whether it imports one of those files, at any remove."""
        pending, seen = [path], {path}
        for each in pending:
            if each in goals:
                return True
            pending += sorted(self.imported_by(each) - seen)
            seen |= self.imported_by(each)
        return False

    def takers(
        self, path: str, name: str, *, by_star: bool = True
    ) -> Iterator[tuple[SourceFile, str]]:
        """Each module that takes this name from that one, and what it calls it."""
        for file in self.mentioning([stem_of(path)] if stem_of(path) else []):
            for node in (x for x in ast.walk(file.tree) if isinstance(x, ast.ImportFrom)):
                if path in self.find(node.module or "", file.path, node.level):
                    aliases = [each for each in node.names if each.name in (name, "*" * by_star)]
                    yield from ((file, alias.asname or name) for alias in aliases)
