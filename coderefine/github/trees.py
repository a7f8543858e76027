"""Writes a commit's files into a folder.

A pull request is judged in such a folder, never in the checkout, so its code cannot meet a token
in `.git/config` or a file that an earlier step of the job left there.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from coderefine.errors import CoderefineError
from coderefine.project.git import git

MAX_BYTES = 2 << 30
MAX_FILES = 200_000
_BATCH_BYTES = 64 << 20
_LINK, _EXECUTABLE = "120000", "100755"
# Results stored in `.coderefine` are believed, so a commit must not bring its own.
_NEVER_WRITTEN = {"", ".", "..", ".git", ".coderefine"}


class _Entry(NamedTuple):
    file: Path
    mode: str
    blob: str
    size: int


def export(root: Path, commit: str, folder: Path) -> None:
    """The part under `root`, as stored: `git archive` would obey the commit's attributes."""
    entries = list(_entries(root, commit, folder))
    if len(entries) > MAX_FILES or sum(entry.size for entry in entries) > MAX_BYTES:
        raise CoderefineError(
            f"The project is over the limit of {MAX_FILES:,} files or {MAX_BYTES >> 30} GB; "
            "run from the folder of one package."
        )
    folder.mkdir()
    # They are taken from the end. Links come last, so that nothing is written through one.
    entries.sort(key=lambda entry: entry.mode != _LINK)
    links = []
    while entries:
        batch, total = [], 0
        while entries and total < _BATCH_BYTES:
            batch.append(entries.pop())
            total += batch[-1].size
        request = "".join(f"{entry.blob}\n" for entry in batch).encode()
        answer, position = git(root, "cat-file", "--batch", stdin=request), 0
        for file, mode, _, size in batch:
            start = answer.index(b"\n", position) + 1
            data, position = answer[start : start + size], start + size + 1
            if _write(file, data, mode, folder) and mode == _LINK:
                links.append(file)
    for link in [link for link in links if not _is_inside(link, folder)]:
        link.unlink(missing_ok=True)


def _entries(root: Path, commit: str, folder: Path) -> Iterator[_Entry]:
    for line in os.fsdecode(git(root, "ls-tree", "-r", "-l", "-z", commit)).split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        mode, kind, blob, length = facts.split()
        # With a HEAD at its top, Git could take the folder for a repository and obey its `config`.
        odd = path.upper() == "HEAD" or _NEVER_WRITTEN & set(path.lower().split("/"))
        if kind == "blob" and not odd:
            yield _Entry(folder / path, mode, blob, int(length))


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder)


def _write(file: Path, data: bytes, mode: str, folder: Path) -> bool:
    try:
        if not _is_inside(file.parent, folder):
            return False
        file.parent.mkdir(parents=True, exist_ok=True)
        if mode == _LINK:
            file.symlink_to(os.fsdecode(data))
        else:
            file.write_bytes(data)
            file.chmod(0o755 if mode == _EXECUTABLE else 0o644)
    except (FileExistsError, NotADirectoryError, IsADirectoryError, ValueError):
        return False  # two entries of one name, which no checkout could hold either
    return True
