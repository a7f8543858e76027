"""Runs coderefine's commands as child processes that may outlast one tool call.

A child, unlike a thread, can be stopped at any moment, and it then clears its own sandbox.
"""

import itertools
import os
import subprocess
import sys
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream, Process, TaskGroup
from anyio.streams.text import TextReceiveStream

from coderefine.errors import CoderefineError
from coderefine.project import git

_CLEAN_UP_SECONDS = 8  # a little more than the command allows itself
_REMEMBERED_JOBS = 20
_REMEMBERED_LINES = 50


@dataclass(frozen=True)
class FileStamp:
    path: str
    size: int
    modified: int


@dataclass
class Job:
    id: str
    root: Path
    arguments: Sequence[str]
    files: frozenset[FileStamp]  # the commit and the uncommitted files, when it was asked for
    log: deque[str] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_LINES))
    output: bytes = b""
    status: int | None = None  # stays None if it is stopped
    ended: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    async def is_stale(self) -> bool:
        return await _uncommitted(self.root) != self.files


class Children:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._numbers = itertools.count(1)
        self._turn = anyio.Lock()  # two at once would disturb each other's timing
        self._tasks: TaskGroup

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            try:
                yield
            finally:
                self._tasks.cancel_scope.cancel()

    async def start(self, root: Path, arguments: Sequence[str]) -> Job:
        """A repeated question joins its job, and a job about older files gives way."""
        files = await _uncommitted(root)
        for job in self._jobs.values():
            if job.root != root or job.ended.is_set() or job.scope.cancel_called:
                continue
            if job.files != files:
                job.scope.cancel()
            elif job.arguments == arguments:
                return job
        ended = [job for job in self._jobs.values() if job.ended.is_set()]
        for job in ended[:-_REMEMBERED_JOBS]:
            del self._jobs[job.id]
        job = Job(f"job-{next(self._numbers)}", root, arguments, files)
        self._jobs[job.id] = job
        self._tasks.start_soon(self._run, job)
        return job

    def find(self, name: str) -> Job:
        if name not in self._jobs:
            raise CoderefineError(f"There is no job {name!r:.40}; call the first tool again.")
        return self._jobs[name]

    async def stop_all(self) -> None:
        jobs = list(self._jobs.values())
        for job in jobs:
            job.scope.cancel()
        for job in jobs:
            await job.ended.wait()

    async def _run(self, job: Job) -> None:
        try:
            with job.scope:
                async with self._turn:
                    await _run_command(job)
        except (OSError, ValueError) as error:
            job.log.append(f"The command could not be started ({error}).")
            job.status = 2
        finally:
            job.ended.set()


async def _run_command(job: Job) -> None:
    # Without -P, the project's own `json.py` would be imported here, outside the sandbox.
    command = [sys.executable, "-P", "-m", "coderefine", *job.arguments]
    with anyio.CancelScope(shield=True):  # or a child could be born with nobody to stop it
        process = await anyio.open_process(command, cwd=job.root, stdin=subprocess.DEVNULL)
    assert process.stdout and process.stderr
    try:
        async with anyio.create_task_group() as readers:
            readers.start_soon(_read_log, process.stderr, job)
            job.output = b"".join([chunk async for chunk in process.stdout])
        job.status = await process.wait()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)


async def _read_log(stream: ByteReceiveStream, job: Job) -> None:
    rest = ""
    async for text in TextReceiveStream(stream, errors="replace"):
        *lines, rest = (rest + text).split("\n")
        job.log.extend(filter(str.strip, lines))


async def _stop(process: Process) -> None:
    with suppress(ProcessLookupError):
        if process.returncode is None:
            process.terminate()
            with anyio.move_on_after(_CLEAN_UP_SECONDS):
                await process.wait()
        if process.returncode is None:
            process.kill()
    await process.aclose()


async def _uncommitted(root: Path) -> frozenset[FileStamp]:
    def stamps() -> frozenset[FileStamp]:
        try:
            changed = git.paths_in(git.differences(root, "HEAD"))
            changed += [*git.untracked(root), git.commit_of(root, "HEAD")]  # an edit may be in one
        except CoderefineError:  # the command says so, if it needs Git
            return frozenset()
        return frozenset(_stamp(root, path) for path in changed if "__pycache__" not in path)

    return await anyio.to_thread.run_sync(stamps)


def _stamp(root: Path, path: str) -> FileStamp:
    try:
        facts = os.stat(root / path)
    except OSError:
        return FileStamp(path, 0, 0)
    return FileStamp(path, facts.st_size, facts.st_mtime_ns)
