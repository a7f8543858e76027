"""The workers of one target. Those not yet needed start one by one while the first is busy."""

import threading
from contextlib import suppress

from coderefine.errors import CoderefineError
from coderefine.judge.worker import Worker, WorkerLost
from coderefine.judge.workspace import Workspace
from coderefine.source.target import Target

# By the number of their hash seed, in the order in which a verdict comes to need them.
_EXPECTED = (1, 0, 2, 3)


class Crew:
    def __init__(self, workspace: Workspace, target: Target) -> None:
        self._workspace, self._target = workspace, target
        self._all: list[Worker] = []
        self._spare: list[tuple[int, Worker]] = []
        self._expected = list(_EXPECTED)
        self._lock = threading.Lock()
        self._closed = False
        self.root = self._spawn(0)
        self._starter = threading.Thread(target=self._start_spares, name="spare workers")
        self._starter.start()

    def take(self, number: int) -> Worker:
        """A worker under that hash seed, which has not yet imported the project."""
        with self._lock:
            if self._closed:
                raise WorkerLost("the judge is closed")
            for spare in self._spare:
                if spare[0] == number:
                    self._spare.remove(spare)
                    return spare[1]
            with suppress(ValueError):
                self._expected.remove(number)
            return self._spawn(number)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._all:
            worker.dismiss()  # so that they end side by side
        for worker in self._all:
            worker.close()
        self._starter.join()

    def _spawn(self, number: int) -> Worker:
        hash_seed = 1 + (self._workspace.options.seed * 101 + number) % 2**31
        self._all.append(Worker(self._workspace, self._target, hash_seed))
        return self._all[-1]

    def _start_spares(self) -> None:
        # A failure here will meet whoever needs the worker again, and be reported there.
        with suppress(CoderefineError, WorkerLost):
            while True:
                with self._lock:
                    if self._closed or not self._expected:
                        return
                    number = self._expected.pop(0)
                    worker = self._spawn(number)
                worker.ask("ready", patience=60)
                with self._lock:
                    self._spare.append((number, worker))
