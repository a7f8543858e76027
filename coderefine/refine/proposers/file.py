"""The file given with `--from` proposes: a candidate for one function, or a diff for a climb."""

import re
from collections.abc import Iterator
from pathlib import Path

from coderefine.errors import CoderefineError
from coderefine.project import diffs
from coderefine.refine import answers, edits
from coderefine.refine.extract import unfenced
from coderefine.refine.proposers.protocol import Proposal, Task
from coderefine.refine.step import Offer
from coderefine.source.candidate import MAX_CHARACTERS
from coderefine.source.files import SourceFile
from coderefine.source.parts import Files
from coderefine.source.target import Target

_BY_GIT = re.compile(rb"diff --git |From [0-9a-f]{40}")  # as `diff` or `format-patch` begins


def offer(target: Target, path: str) -> Offer:
    return Offer(f"file:{path}", unfenced(target, _read(path).text))


class FileProposer:
    """Git applies a diff that it wrote, renames and all. Any other is read as a model's reply."""

    def __init__(self, path: str, root: Path) -> None:
        self._author, self._root, self._file = f"file:{path}", root, _read(path)
        self._answer = None if _BY_GIT.match(self._file.data) else answers.read(self._file.text)
        if self._answer is not None and not self._answer.edits:
            raise CoderefineError(f"{path} holds no diff; give --from what `git diff` prints.")

    def propose(self, task: Task) -> Iterator[Proposal]:
        try:
            files, reason = self._applied(task)
        except CoderefineError as error:
            yield Proposal(self._author, {}, problem=str(error))
        else:
            yield Proposal(self._author, task.tree.changes(files), reason)

    def _applied(self, task: Task) -> tuple[Files, str]:
        if (answer := self._answer) is None:
            _, after = diffs.applied(self._root, self._file.data)
            return after, ""
        return edits.apply(task.tree, answer.edits, task.place.file.path).files, answer.prose


def _read(path: str) -> SourceFile:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise CoderefineError(f"Cannot read {path} ({error.strerror}); check --from.") from None
    if len(data) > MAX_CHARACTERS:
        raise CoderefineError(f"{path} is over 1 MB; give --from only the new function.")
    return SourceFile(path, data)
