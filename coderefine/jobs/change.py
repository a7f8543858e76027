"""What a change consists of: both versions of its files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from coderefine.project import diffs, git
from coderefine.project.exposure import has_secret_name
from coderefine.source import files
from coderefine.source.files import SourceFile


@dataclass
class Change:
    """Both versions of each file that differs from the working tree or between them."""

    old: dict[str, bytes | None]
    new: dict[str, bytes | None]
    renamed: dict[str, str] = field(default_factory=dict)  # the old path, by the new
    opaque: tuple[str, ...] = ()  # submodules, links, secrets and large files that changed too

    def original(self, path: str) -> SourceFile | None:
        data = self.old.get(self.renamed.get(path, path))
        return None if data is None else SourceFile(path, data)

    def where(self, is_wanted: Callable[[str], bool]) -> "Change":
        """The rest is undone. Either name of a moved file stands for both."""
        partner = self.renamed | {was: now for now, was in self.renamed.items()}
        new = {
            path: data if is_wanted(path) or is_wanted(partner.get(path, path)) else self.old[path]
            for path, data in self.new.items()
        }
        return Change(self.old, new, self.renamed, tuple(filter(is_wanted, self.opaque)))


def from_diff(root: Path, diff: bytes) -> Change:
    return Change(*diffs.applied(root, diff))


def since(root: Path, commit: str) -> Change:
    pairs = git.differences(root, commit)
    paths = {path for pair in pairs for path in pair if path} | set(git.untracked(root))
    # Large data is left as the working tree has it, for both versions.
    new: dict[str, bytes | None] = {}
    for path in sorted(paths):
        file = root / path
        if has_secret_name(file.name) or file.is_symlink() or "__pycache__" in file.parts:
            continue
        if not os.path.isfile(file):
            new[path] = None
        elif file.stat().st_size <= files.MAX_BYTES and not _in_environment(root, path):
            new[path] = files.read(root, path).data
    old = git.contents(root, commit, list(new))
    renamed = {now: was for was, now in pairs if was and now and was != now}
    # Git does not see a move until the new file is added.
    gone = {Path(x).name: x for x in new if new[x] is None and x not in renamed.values()}
    same = {old[x]: x for x in gone.values() if old[x]}
    for path in (x for x in new if old[x] is None and x not in renamed):
        if was := same.get(new[path] or b"") or gone.get(Path(path).name):
            renamed[path] = was
    unread = [now for _, now in pairs if now and now not in new and "__pycache__" not in now]
    return Change(old, new, renamed, (*git.changed_links(root, commit), *unread))


def _in_environment(root: Path, path: str) -> bool:
    return (root / path.partition("/")[0] / "pyvenv.cfg").exists()
