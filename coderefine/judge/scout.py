"""Runs the original on inputs that will soon be wanted, on a core that would stand idle.

A scout's worker has the root's hash seed, so it sees what the root would have seen. It gives up at
the first touch of a file, since all workers share one copy of the project.
"""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from coderefine.errors import CoderefineError
from coderefine.judge.subject import Observation, Subject, Trial, Version
from coderefine.judge.worker import Worker, WorkerLost

Found = dict[str, Observation]


class Scout:
    def __init__(self, subject: Subject, original: Version) -> None:
        self._subject, self._original = subject, original
        self._usable = (os.cpu_count() or 1) > 1
        self._thread: ThreadPoolExecutor | None = None
        self._worker: Worker | None = None
        self._busy = self._recalled = False
        self._long: Future[Found] | None = None
        self._ahead: dict[tuple[str, bool], Future[Found]] = {}

    def send(self, trials: Sequence[Trial], *, probed: bool) -> None:
        """While it runs scaled calls it takes no others, which would only wait behind them."""
        subject = self._subject
        trials = [each for each in trials if not each.is_live and subject.site_of(each.call) == 0]
        if trials and self._usable and (not self._long or self._long.done()):
            self._thread = self._thread or ThreadPoolExecutor(1, "scout")
            future = self._thread.submit(self._observe, trials, probed)
            self._long = future if trials[0].origin == "scaled" else None
            self._ahead.update({(each.key, probed): future for each in trials})

    def take(self, trials: Sequence[Trial], *, probed: bool) -> Found:
        """What it saw of these, by key. Waits for those that it is still running."""
        futures = {each.key: self._ahead.pop((each.key, probed), None) for each in trials}
        return {key: x.result()[key] for key, x in futures.items() if x and key in x.result()}

    def recall(self) -> None:
        """End all work under way: nothing may run while tests change the copy, or during timing."""
        self._recalled = True
        if self._thread:
            self._thread.shutdown(wait=False, cancel_futures=True)
            worker = self._worker
            if self._busy and worker:
                worker.close()
            self._thread.shutdown()
        self._thread, self._recalled = None, False
        self._ahead.clear()

    def _observe(self, trials: Sequence[Trial], probed: bool) -> Found:
        try:
            self._worker = self._worker or self._subject.twin()
            self._busy = True
            wanted = trials if self._usable and not self._recalled else ()
            seen = self._subject.observe(
                self._original, wanted, worker=self._worker, probed=probed, scouting=True
            )
        except (CoderefineError, WorkerLost):  # the root will run these, and report what fails
            self._worker, seen = None, []
        finally:
            self._busy = False
        if any(each.stopped not in (None, "hung", "not run") for each in seen):
            self._usable = False
        pairs = zip(trials, seen, strict=False)
        return {trial.key: each for trial, each in pairs if each.stopped in (None, "hung")}
