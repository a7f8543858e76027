"""The file given with `--from` proposes: a candidate for one function, or a diff for a climb."""

from collections.abc import Iterator
from pathlib import Path

from coderefine.errors import CoderefineError, InvalidCandidate
from coderefine.refine import answers, edits
from coderefine.refine.extract import unfenced
from coderefine.refine.proposers.protocol import Proposal, Task
from coderefine.refine.step import Offer
from coderefine.source.candidate import MAX_CHARACTERS
from coderefine.source.files import SourceFile
from coderefine.source.target import Target


def offer(target: Target, path: str) -> Offer:
    return Offer(f"file:{path}", unfenced(target, _read(path)))


class FileProposer:
    def __init__(self, path: str) -> None:
        self._author, self._answer = f"file:{path}", answers.read(_read(path))
        if not self._answer.edits:
            raise CoderefineError(f"{path} holds no diff; give --from what `git diff` prints.")

    def propose(self, task: Task) -> Iterator[Proposal]:
        try:
            edited = edits.apply(task.tree, self._answer.edits, task.place.file.path)
        except InvalidCandidate as error:
            yield Proposal(self._author, {}, problem=str(error))
        else:
            yield Proposal(self._author, task.tree.changes(edited.files), self._answer.prose)


def _read(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise CoderefineError(f"Cannot read {path} ({error.strerror}); check --from.") from None
    if len(data) > MAX_CHARACTERS:
        raise CoderefineError(f"{path} is over 1 MB; give --from only the new function.")
    return SourceFile(path, data).text
