"""Questions about the whole program rather than one target."""

import math
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from random import Random

from coderefine.errors import CoderefineError
from coderefine.judge import turns
from coderefine.judge.intervals import LOOKS, Pairs, interval
from coderefine.judge.recording import check_workload, failure_of, workload_request
from coderefine.judge.suite import Suite
from coderefine.judge.verdict import FailedTest, Speedup
from coderefine.judge.worker import Worker, WorkerLost
from coderefine.judge.workspace import Workspace


@contextmanager
def _worker(workspace: Workspace) -> Iterator[Worker]:
    try:
        with closing(Worker(workspace, None, 1 + workspace.options.seed % 2**31)) as worker:
            yield worker
    except WorkerLost as error:
        raise CoderefineError(f"The project's code ended the sandbox ({error}).") from None


def profile(workspace: Workspace) -> dict[tuple[str, int], float]:
    """Seconds by (path, first line) of function, over the workload or else the tests."""
    with turns.working(), _worker(workspace) as worker, workspace.changed({}):
        if workspace.options.workload:
            request = workload_request(workspace)
        else:
            request = Suite(workspace, worker, None).request()
        reply = worker.ask("run", record=False, line=0, profile=True, **request)
    if workspace.options.workload:
        check_workload(reply)
    rows = [row for row in reply.first("profile", list) or () if isinstance(row, list)]
    return {(row[0], row[1]): row[2] for row in rows if list(map(type, row)) == [str, int, float]}


def failing_tests(workspace: Workspace, files: Mapping[str, bytes]) -> tuple[FailedTest, ...]:
    """Tests of the whole suite that pass without these files and not with them."""
    with turns.working(), _worker(workspace) as worker:
        checked = Suite(workspace, worker, None).check(files, 0, whole=True)
    stopped = [FailedTest(checked.stopped[0], "it does not finish")] if checked.stopped else []
    return (*checked.failed, *stopped)


def time_workload(workspace: Workspace, files: Mapping[str, bytes]) -> Speedup | None:
    """The whole workload, imports and all, without and with these files."""
    if not workspace.options.workload:
        return None
    request, random, pairs = workload_request(workspace), Random(workspace.options.seed), Pairs()
    with turns.timing(), _worker(workspace) as worker:
        # Both sides rewrite the same files, so that both pay for compiling them.
        sides = ({path: workspace.read(path).data for path in files}, files)
        for _ in range(LOOKS[0]):
            seconds = [0.0, 0.0]
            for side in random.sample((0, 1), 2):
                with workspace.changed(sides[side]):
                    reply = worker.ask("run", record=False, line=0, **request)
                seconds[side] = reply.first("elapsed", float) or 0.0
                if failure_of(reply) or not 0 < seconds[side] < math.inf:
                    return None
            pairs.pairs.append((seconds[0], seconds[1]))
    low, high = interval(pairs.ratios)
    return Speedup(pairs.ratio, low, high, "the whole workload", 0, False, *pairs.seconds, LOOKS[0])
