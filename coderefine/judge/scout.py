"""Runs the original on inputs that will soon be wanted, on a core that would stand idle.

A scout's worker has the root's hash seed, so it sees what the root would have seen. It gives up at
the first touch of a file, since all workers share one copy of the project.
"""

import os
import queue
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from coderefine.errors import CoderefineError
from coderefine.judge.subject import Observation, Subject, Trial, Version
from coderefine.judge.worker import Worker, WorkerLost

LANES = 2  # one long call must not hold up the short ones

Found = dict[str, Observation]


class Scout:
    def __init__(self, subject: Subject, original: Version) -> None:
        self._subject, self._original = subject, original
        self._usable = (os.cpu_count() or 1) > 1
        self._threads: ThreadPoolExecutor | None = None
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._busy: set[Worker] = set()
        self._recalled = False
        self._ahead: dict[tuple[str, bool], Future[Found]] = {}

    def send(self, trials: Sequence[Trial], *, probed: bool) -> None:
        subject = self._subject
        trials = [each for each in trials if not each.is_live and subject.site_of(each.call) == 0]
        if trials and self._usable:
            self._threads = self._threads or ThreadPoolExecutor(LANES, "scout")
            future = self._threads.submit(self._observe, trials, probed)
            self._ahead.update({(each.key, probed): future for each in trials})

    def take(self, trials: Sequence[Trial], *, probed: bool) -> Found:
        """What it saw of these, by key. Waits for those that it is still running."""
        futures = {each.key: self._ahead.pop((each.key, probed), None) for each in trials}
        return {key: x.result()[key] for key, x in futures.items() if x and key in x.result()}

    def recall(self) -> None:
        """End all work under way: nothing may run while tests change the copy, or during timing."""
        self._recalled = True
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)
            for worker in list(self._busy):
                worker.close()
            self._threads.shutdown()
        self._threads, self._recalled = None, False
        self._ahead.clear()

    def _observe(self, trials: Sequence[Trial], probed: bool) -> Found:
        seen: list[Observation] = []
        with suppress(CoderefineError, WorkerLost):
            seen = self._run(trials, probed)
        if any(each.stopped not in (None, "hung", "not run") for each in seen):
            self._usable = False
        pairs = zip(trials, seen, strict=False)
        return {trial.key: each for trial, each in pairs if each.stopped in (None, "hung")}

    def _run(self, trials: Sequence[Trial], probed: bool) -> list[Observation]:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = self._subject.twin()
        self._busy.add(worker)
        try:
            wanted = () if self._recalled or not self._usable else trials
            seen = self._subject.observe(
                self._original, wanted, worker=worker, probed=probed, scouting=True
            )
        finally:
            self._busy.discard(worker)
        self._idle.put(worker)
        return seen
