"""Does the judge catch a bug that the tests miss? HumanEvalFix and QuixBugs."""

import argparse
import ast
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice

from tasks import datasets, figures
from tasks.case import Row, candidate_in, outside, replayed, row_of
from tasks.datasets import Task
from tasks.runner import Benchmark, Job, Rows, variant

_CAUGHT = ("differs", "tests-fail", "crashed")


def _agreeing(task: Task, calls: Iterable[str]) -> Iterator[str]:
    """The calls on which both versions return the same."""
    for call in dict.fromkeys(calls):
        original, rival = (
            outside("replay", module, task.name, timeout=2, call=call, precondition=None)
            for module in (task.original, task.rival)
        )
        if original and original == rival and original["outcome"][0][0] != "raises":
            yield call


def tests_of(task: Task, calls: Iterable[str]) -> str:
    """A test for each call, which pins what the original returns."""
    tests = []
    for number, call in enumerate(calls):
        if (expected := outside("literal", task.original, task.name, timeout=2, call=call)) is None:
            continue
        try:
            listed = isinstance(ast.literal_eval(expected), list)
            check = f"assert {f'list({call})' if listed else call} == {expected}"
        except ValueError:
            check = f"assert repr({call}) == {expected!r}"
        tests.append(f"def test_{number}():\n    {check}\n")
    return "\n\n".join(tests)


def _judge(task: Task, module: str, most_calls: int) -> Row:
    calls = outside("calls", task.original, task.name, test=task.test) if task.test else task.calls
    given = list(islice(_agreeing(task, (calls or [])[:30]), most_calls))
    case = task.case(tests_of(task, given))
    result = case.verify(candidate_in(module, case), "--same")
    return row_of(result) | {"tests": len(given)} | replayed(case, module, result)


def humanevalfix_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    for task in datasets.humanevalfix(args.data):
        yield Job(task.key, "buggy", partial(_judge, task, task.rival, 1))
        yield Job(task.key, "control", partial(_judge, task, task.original, 1))


def humanevalfix_table(rows: Rows) -> str:
    buggy, control = variant(rows, "buggy"), variant(rows, "control")
    missed = {task: row for task, row in buggy.items() if row["verdict"] not in _CAUGHT}
    doubted = {task: row for task, row in control.items() if row["verdict"] != "same"}
    untested = sum(not row["tests"] for row in buggy.values())
    return "\n\n".join(
        [
            figures.verdicts({"buggy bodies": buggy, "correct bodies (control)": control}),
            f"Caught: {len(buggy) - len(missed)} of {len(buggy)}. In {untested} the bodies agree "
            f"on no tested call, so no test was given. {figures.replays(buggy.values())}",
            figures.explained("Bugs not caught", missed),
            figures.explained("Controls not judged the same", doubted),
        ]
    )


def quixbugs_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    for task in datasets.quixbugs(args.data):
        yield Job(task.key, "", partial(_judge, task, task.rival, 2))


def quixbugs_table(rows: Rows) -> str:
    tested = {task: row for task, row in rows.items() if row["tests"]}
    untested = {task: row for task, row in rows.items() if not row["tests"]}
    missed = {task: row for task, row in rows.items() if row["verdict"] not in _CAUGHT}
    return "\n\n".join(
        [
            figures.verdicts({"with a case that the bug passes": tested, "with none": untested}),
            f"With none: {', '.join(f'`{task}`' for task in sorted(untested)) or 'no program'}. "
            + figures.replays(rows.values()),
            figures.explained("Bugs not caught", missed),
        ]
    )


BENCHMARKS = (
    Benchmark("humanevalfix", "Bugs caught in HumanEvalFix", humanevalfix_jobs, humanevalfix_table),
    Benchmark("quixbugs", "Bugs caught in QuixBugs", quixbugs_jobs, quixbugs_table),
)
