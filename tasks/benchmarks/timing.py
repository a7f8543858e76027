"""Does the timer see gains that are not there, or miss one that is?"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from statistics import median

from coderefine.judge.criteria import Refusal
from coderefine.judge.session import Session
from coderefine.judge.stages import Stages
from coderefine.options import Options
from coderefine.progress import silent
from coderefine.source.patch import Patch
from coderefine.source.splice import splice
from coderefine.source.target import find_target
from tasks import datasets, figures
from tasks.case import Case, Row, candidate_in, row_of
from tasks.datasets import Task
from tasks.runner import Benchmark, Job, Rows

# One unit of work each, on `values: list[int]`. The original does 13 units and the candidate 10.
_WORK = {
    "arithmetic": "sum(value * value % 7 for value in values)",
    "sorting": "sorted(values, key=lambda value: value % 101)",
    "text": "'-'.join(f'{value:x}' for value in values).upper()",
    "dict": "{value % 50: value for value in values}",
}
_REPEATS = """\
def work(values: list[int]):
    for _ in range({}):
        result = {}
    return result
"""
_TEST = "def test_work():\n    assert work(list(range(200))) == work(list(range(200)))\n"


@contextmanager
def _busy_core() -> Iterator[None]:
    # At the lowest priority it gives way to other load, and still never lets the core rest.
    spin = "import os\nos.nice(19)\nparent = os.getppid()\n"
    spin += "while os.getppid() == parent: sum(range(10**5))"
    with subprocess.Popen([sys.executable, "-c", spin]) as process:
        try:
            yield
        finally:
            process.kill()


def _run(case: Case, candidate: str, seed: int) -> Row:
    return row_of(case.verify(candidate, "--seed", str(seed))) | {"loaded": False}


def _race(case: Case, candidate: str, seed: int, loaded: bool) -> Row:
    """Without the gate and the tests, which can only refuse."""
    with ExitStack() as stack:
        options = Options(python=sys.executable, seed=seed)
        session = stack.enter_context(Session(stack.enter_context(case.written()), options))
        target = find_target(session.workspace.read(case.target.partition("::")[0]), case.name)
        file = splice(target, candidate)
        scope = session.scope(Patch({file.path: file.data}, target.id))
        stages = Stages(
            session, scope, silent, options.min_speedup, whole_workload=False, final=False
        )
        stack.enter_context(stages).compare(final=False)
        race, verdict = stages.speed.race, "faster"
        with _busy_core() if loaded else nullcontext():
            try:
                stages.time(again=True, final=True)
            except Refusal as refusal:
                verdict = refusal.code.verdict
    row: Row = {"verdict": verdict, "loaded": loaded, "reason": ""}
    if race.measured:
        best = race.best.speedup
        row["speedup"] = [round(each, 3) for each in (best.ratio, best.low, best.high)]
    return row


def noise_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    for seed in range(10):
        for case in datasets.suite()[:20]:
            itself = candidate_in(case.source, case)
            definition = itself[itself.index("def ") :].replace(":\n", ":\n    # Faster.\n", 1)
            yield Job(case.name, str(seed), partial(_race, case, definition, seed, seed % 2 == 1))


def gain_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    for seed in range(10):
        for name, work in _WORK.items():
            case = Task(name, "work", _REPEATS.format(13, work)).case(_TEST)
            yield Job(name, str(seed), partial(_run, case, _REPEATS.format(10, work), seed))


def _table(rows: Rows, expected: str) -> str:
    groups = {
        label: {key: row for key, row in rows.items() if row["loaded"] == loaded}
        for label, loaded in (("no load added", False), ("other core loaded", True))
    }
    ratios = sorted(row["speedup"][0] for row in rows.values() if "speedup" in row)
    kept = sum(row["verdict"] == "faster" for row in rows.values())
    summary = f"Kept: {kept} of {len(rows)}."
    if ratios:
        summary += (
            f" Measured ratios run from {ratios[0]:.2f} to {ratios[-1]:.2f}, with a median of "
            f"{median(ratios):.2f}."
        )
    others = {key: row for key, row in rows.items() if row["verdict"] != expected}
    return "\n\n".join(
        [figures.verdicts(groups), summary, figures.explained("Other verdicts", others)]
    )


BENCHMARKS = (
    Benchmark(
        "noise", "A function against itself", noise_jobs, partial(_table, expected="not-faster")
    ),
    Benchmark("gain", "A true gain of 1.3×", gain_jobs, partial(_table, expected="faster")),
)
