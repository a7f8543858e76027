"""What `optimize` and the hook share: one lazy session, stored results, the joint judging."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from coderefine.jobs.combine import combine
from coderefine.jobs.fingerprint import fingerprint
from coderefine.jobs.outcome import Outcome
from coderefine.jobs.store import Store
from coderefine.options import Options
from coderefine.progress import Progress
from coderefine.project.snapshot import Snapshot
from coderefine.report.result import Result
from coderefine.result import FAILED, INTERRUPTED
from coderefine.source import files as source_files
from coderefine.source.files import SourceFile
from coderefine.source.target import Target

if TYPE_CHECKING:
    from coderefine.judge.session import Session


class Run(ExitStack):
    """A run whose results are all stored never starts a sandbox."""

    def __init__(
        self,
        root: Path,
        options: Options,
        progress: Progress,
        *,
        files: Mapping[str, bytes | None] | None = None,
        whole_suite: bool = True,
        fresh: bool = False,
        outputs: Collection[str] = (),
    ) -> None:
        from coderefine.model.choice import describe

        super().__init__()
        self.root, self.options, self.progress = root, options, progress
        self.files = files or {}
        self.whole_suite = whole_suite
        self.store = Store(root, progress)
        model = describe(options)
        # Taken with the key, so that what is stored under it is about the same files.
        self.snapshot = Snapshot.of_project(root, options.readable)
        self.key = fingerprint(root, options, model, whole_suite, files=files, outputs=outputs)
        # Whoever records, replays, reads prompts or brings an attempt wants the loop to run.
        watched = options.record or options.replay or options.show_prompts or options.start
        self._fresh = fresh or bool(watched)

    @cached_property
    def session(self) -> "Session":
        from coderefine.jobs.shelf import warm

        session = self.enter_context(self.new_session())
        return session if self._fresh else warm(session)

    def new_session(self) -> "Session":
        from coderefine.jobs.workload import check_module
        from coderefine.judge.session import Session

        session = Session(
            self.root,
            self.options,
            files=self.files,
            snapshot=self.snapshot,
            progress=self.progress,
        )
        with ExitStack() as stack:
            check_module(stack.enter_context(session).workspace)
            stack.pop_all()
        return session

    def read(self, path: str) -> SourceFile:
        """A file as it was when the run began."""
        data = self.snapshot.read(path)
        return source_files.read(self.root, path) if data is None else SourceFile(path, data)

    def recall(self, target: Target) -> Result | None:
        found = None if self._fresh else self.store.get(target.id, self.key)
        current = hashlib.sha256(target.file.data).hexdigest()
        return found if found and found.source_sha256 == current else None

    def recall_data(self, purpose: str, key: str) -> object:
        return None if self._fresh else self.store.get_data(purpose, key)

    def remember(self, result: Result) -> None:
        """A failure of the model or the surroundings is no result, and must not hide one."""
        if result.stopped == FAILED or (result.model_error and not result.kept):
            return
        self.store.put(result, self.key if _is_final(result) and not self.options.start else "")

    def conclude(self, targets: Sequence[Target], results: Sequence[Result]) -> Outcome:
        """Judge the winners together, and gather the files that they change."""
        before = {target.file.path: target.file.data for target in targets}
        winners = [result for result in results if result.kept]
        names = [winner.target for winner in winners]
        key = self.key + hashlib.sha256(ascii([x.code for x in winners]).encode()).hexdigest()
        if len(winners) > 1 and self.recall_data("together", key) != names:
            from coderefine.jobs.together import judge_together

            again = judge_together(
                self.session, before, winners, self.progress, whole_suite=self.whole_suite
            )
            results = [next((x for x in again if x.target == y.target), y) for y in results]
            winners = [winner for winner in again if winner.kept]
            self.store.put_data("together", key, [winner.target for winner in winners])
            for withdrawn in (x for x in again if not x.kept):
                self.store.put(withdrawn)
        after = combine(before, winners)
        return Outcome(list(results), {path: before[path] for path in after}, dict(after))


def _is_final(result: Result) -> bool:
    """Whether a second run would find the same, so that this result can stand in for it."""
    if result.model_error or result.stopped == INTERRUPTED:
        return False
    # What was missing, be it a reply, a variable or a quiet machine, may be there next time.
    return result.kept or not (result.lost_requests or result.verdict in ("skipped", "unproven"))
