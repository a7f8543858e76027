"""The project's Python files as a proposer sees them, and which of them it may change."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.source import names
from coderefine.source.files import SourceFile, split_lines
from coderefine.source.parts import Files
from coderefine.source.target import Target, find_target, list_targets


@dataclass(frozen=True)
class Tree:
    original: Callable[[str], bytes | None]
    modules: frozenset[str]  # of the original, tests included
    in_reach: Callable[[str], bool]  # by path, for new files too
    is_wanted: Callable[[Target], bool]  # False if it is excluded, or marked to be skipped
    files: Files = field(default_factory=dict)  # laid over the original

    @property
    def paths(self) -> list[str]:
        gone = {path for path, data in self.files.items() if data is None}
        return sorted({*self.modules, *self.files} - gone)

    def read(self, path: str) -> bytes | None:
        if path in self.files:
            return self.files[path]
        return self.original(path) if path in self.modules else None

    def file(self, path: str) -> SourceFile:
        return SourceFile(path, self.read(path) or b"")

    def target(self, name: str) -> Target | None:
        path, _, function = name.partition("::")
        try:
            return find_target(self.file(path), function)
        except CoderefineError:
            return None

    def resolve(self, path: str) -> str | None:
        """The file that a proposer means, though it may give too little or too much of its path."""
        paths = self.paths
        if path in paths:
            return path
        found = [x for x in paths if x.endswith(f"/{path}")]
        found = found or [x for x in paths if path in (f"a/{x}", f"b/{x}", f"./{x}")]
        return found[0] if len(found) == 1 else None

    def with_files(self, files: Files) -> "Tree":
        merged = {**self.files, **files}
        return replace(self, files={k: v for k, v in merged.items() if v != self.original(k)})

    def changes(self, files: Files) -> Mapping[str, bytes | None]:
        """Without the files that are already so."""
        return {path: data for path, data in files.items() if data != self.read(path)}

    def changes_to(self, other: "Tree") -> Mapping[str, bytes | None]:
        """The patch that makes this tree into another of the same original."""
        return self.changes({path: other.read(path) for path in {*self.files, *other.files}})

    def diff(self, files: Files) -> str:
        """For a reader."""
        lines: list[str] = []
        for path, data in sorted(files.items()):
            old, new = (split_lines(_text(path, x)) for x in (self.read(path), data))
            lines += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}")
        return "".join(line.removesuffix("\n") + "\n" for line in lines)

    def check(self, files: Files) -> None:
        """Raises InvalidCandidate, in words meant for the proposer too."""
        for path, data in files.items():
            if not self.in_reach(path):
                raise InvalidCandidate(
                    f"It changes {path}, but tests, the workload, configuration and excluded "
                    "files are out of reach."
                )
            try:
                new = {
                    x.name: names.shape(x.node) for x in list_targets(SourceFile(path, data or b""))
                }
                old = list_targets(self.file(path))
            except CoderefineError as error:
                raise InvalidCandidate(f"After it, {error}") from None
            for target in old:
                if new.get(target.name) != names.shape(target.node) and not self.is_wanted(target):
                    raise InvalidCandidate(f"It changes {target.id}, which is to be left alone.")


def _text(path: str, data: bytes | None) -> str:
    try:
        return SourceFile(path, data or b"").text
    except CoderefineError:
        return (data or b"").decode(errors="replace")
