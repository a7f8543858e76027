"""Runs the loop on targets, one after another or in several threads."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from coderefine import disk
from coderefine.errors import CoderefineError
from coderefine.jobs.outcome import OnResult, ignore
from coderefine.judge.candidates import TargetJudge
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.model.protocol import Models
from coderefine.progress import Event, Progress
from coderefine.project.formatter import find_formatter
from coderefine.refine.loop import refine
from coderefine.report.result import Result, result_of
from coderefine.result import FAILED, Search
from coderefine.source.target import Target


def optimize_target(
    session: Session,
    target: Target,
    models: Models | None,
    progress: Progress,
    *,
    whole_suite: bool = True,
    on_interrupt: OnResult = ignore,
) -> Result:
    """Raises CoderefineError if, say, its module cannot be imported.

    `on_interrupt` is given what the search had found when it was interrupted.
    """

    def interrupted(search: Search) -> None:
        on_interrupt(result_of(target, search))

    progress(Event(target=target.id))
    tidy = find_formatter(session.root, target, session.workspace.run_python, progress)
    judge = TargetJudge(session, target, progress=progress, tidy=tidy, whole_suite=whole_suite)
    is_hasty = not whole_suite and not models  # as the hook is, with its few seconds
    search = refine(judge, models, session.options, progress, interrupted, is_hasty=is_hasty)
    disk.check_room()
    return result_of(target, search)


def optimize_targets(
    session: Session,
    targets: Sequence[Target],
    models: Models | None,
    progress: Progress,
    *,
    whole_suite: bool = True,
    on_interrupt: OnResult = ignore,
) -> Iterator[Result]:
    """One target's trouble does not stop the rest: it is `skipped`, with the reason."""
    session.expect([target.judged for target in targets])
    for target in targets:
        try:
            yield optimize_target(
                session,
                target,
                models,
                progress,
                whole_suite=whole_suite,
                on_interrupt=on_interrupt,
            )
        except CoderefineError as error:
            if disk.is_full(error):
                raise
            yield skipped(target, str(error))


def skipped(target: Target, reason: str) -> Result:
    return replace(result_of(target, Verdict("skipped", reason)), stopped=FAILED)


def optimize_in_threads(
    open_session: Callable[[], Session],
    jobs: int,
    targets: Sequence[Target],
    models: Models | None,
    progress: Progress,
) -> Iterator[Result]:
    """Results as they finish. The judge makes the other threads wait while it times."""
    waiting = list(reversed(targets))
    finished: queue.SimpleQueue[Result | BaseException] = queue.SimpleQueue()
    stopping = threading.Event()

    def work(session: Session) -> None:
        current = None

        def report(event: Event) -> None:
            if stopping.is_set():
                raise KeyboardInterrupt
            progress(Event(**{**vars(event), "target": current}))

        try:
            while not stopping.is_set() and (target := _take(waiting)):
                current = target.id
                finished.put(next(optimize_targets(session, [target], models, report)))
        except BaseException as error:
            finished.put(error)

    # Only this thread gets Ctrl-C, so it owns the sessions: closing one kills what runs in it.
    # The others are daemons, since one may be waiting minutes for a model.
    with ExitStack() as stack:
        sessions = [stack.enter_context(open_session()) for _ in targets[:jobs]]
        stack.callback(stopping.set)
        for session in sessions:
            threading.Thread(target=work, args=(session,), daemon=True).start()
        for _ in targets:
            result = finished.get()
            if isinstance(result, BaseException):
                raise result
            yield result


def _take(waiting: list[Target]) -> Target | None:
    try:
        return waiting.pop()
    except IndexError:
        return None
