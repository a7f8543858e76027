"""What a change consists of: both versions of its files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from coderefine.project import diffs, git
from coderefine.project.diffs import Contents
from coderefine.project.exposure import has_secret_name
from coderefine.source import files
from coderefine.source.files import SourceFile


@dataclass
class Change:
    """Both versions of each file that differs from the working tree or between them."""

    old: Contents
    new: Contents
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


def between(root: Path, start: str, head: str) -> Change:
    """Of two commits."""
    pairs = git.differences(root, start, head)
    absent = dict.fromkeys(git.paths_in(pairs))
    old = absent | git.contents(root, start, [was for was, _ in pairs if was])
    new = absent | git.contents(root, head, [now for _, now in pairs if now])
    return Change(old, new, git.renames_in(pairs))


def staged_since(root: Path, commit: str) -> Change:
    pairs = git.differences(root, "--cached", commit)
    paths = git.paths_in(pairs)
    staged = git.as_staged(root) | git.contents(root, ":0", paths)
    return Change(staged | git.contents(root, commit, paths), staged, git.renames_in(pairs))


def since(root: Path, commit: str) -> Change:
    """Of the working tree, untracked files included."""
    pairs = git.differences(root, commit)
    new = _in_working_tree(root, sorted({*git.paths_in(pairs), *git.untracked(root)}))
    old = git.contents(root, commit, list(new))
    renamed = git.renames_in(pairs)
    renamed |= _unstaged_moves(old, new, renamed)
    unread = [now for _, now in pairs if now and now not in new and "__pycache__" not in now]
    return Change(old, new, renamed, (*git.changed_links(root, commit), *unread))


def _in_working_tree(root: Path, paths: list[str]) -> Contents:
    """Large data is not read, so both versions have it as the working tree does."""
    found: Contents = {}
    for path in paths:
        file = root / path
        if has_secret_name(file.name) or file.is_symlink() or "__pycache__" in file.parts:
            continue
        if not os.path.isfile(file):
            found[path] = None
        elif file.stat().st_size <= files.MAX_BYTES and not _in_environment(root, path):
            found[path] = files.read(root, path).data
    return found


def _unstaged_moves(old: Contents, new: Contents, renamed: dict[str, str]) -> dict[str, str]:
    """Git does not see a move until the new file is added."""
    by_name = {Path(x).name: x for x in new if new[x] is None and x not in renamed.values()}
    by_content = {old[x]: x for x in by_name.values() if old[x]}
    return {
        path: was
        for path, data in new.items()
        if old[path] is None and path not in renamed
        if (was := by_content.get(data or b"") or by_name.get(Path(path).name))
    }


def _in_environment(root: Path, path: str) -> bool:
    return (root / path.partition("/")[0] / "pyvenv.cfg").exists()
