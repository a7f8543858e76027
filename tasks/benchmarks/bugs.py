"""Does the judge catch a bug that the tests miss? HumanEvalFix and QuixBugs."""

import argparse
import ast
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import islice

from tasks import datasets, figures
from tasks.case import Row, candidate_in, outside, replayed, row_of
from tasks.datasets import Task
from tasks.runner import Benchmark, Job, Rows, variant

_CAUGHT = ("differs", "tests-fail", "crashed")
# QuixBugs has no JSON case for its graph programs. A model wrote one ordinary call for each.
_GOAL = "(lambda goal: {})(Node('c', successors=[]))"
_PATH = "Node('a', successors=[Node('b', successors=[goal])]), goal"
_EDGES = "{('a', 'b'): 2, ('b', 'c'): 3}"
_GRAPH_CALLS = {
    "breadth_first_search": _GOAL.format(f"breadth_first_search({_PATH})"),
    "depth_first_search": _GOAL.format(f"depth_first_search({_PATH})"),
    "detect_cycle": "detect_cycle(Node(1, Node(2, Node(3))))",
    "minimum_spanning_tree": f"minimum_spanning_tree({_EDGES})",
    "reverse_linked_list": "reverse_linked_list(Node(1, Node(2)))",
    "shortest_path_length": "b = Node('b', successors=[]); a = Node('a', successors=[b]); "
    "shortest_path_length({(a, b): 4}, a, b)",
    "shortest_path_lengths": "shortest_path_lengths(3, {(0, 1): 2, (1, 2): 3})",
    "shortest_paths": f"shortest_paths('a', {_EDGES})",
    "topological_ordering": "a, b = Node('a'), Node('b'); a.outgoing_nodes = [b]; "
    "b.incoming_nodes = [a]; topological_ordering([b, a])",
}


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
        if task.key in _GRAPH_CALLS:
            node = (args.data / "quixbugs/correct_python_programs/node.py").read_text("utf-8")
            whole = replace(task, original=node + task.original, rival=node + task.rival)
            yield Job(task.key, "call", partial(_judge_with_call, whole))


def _judge_with_call(task: Task) -> Row:
    case = task.case("")
    result = case.verify(candidate_in(task.rival, case), "--same", "--call", _GRAPH_CALLS[task.key])
    return row_of(result) | replayed(case, task.rival, result)


def quixbugs_table(rows: Rows) -> str:
    called, rows = variant(rows, "call"), variant(rows, "")
    tested = {task: row for task, row in rows.items() if row["tests"]}
    untested = {task: row for task, row in rows.items() if not row["tests"]}
    missed = {task: row for task, row in rows.items() if row["verdict"] not in _CAUGHT}
    return "\n\n".join(
        [
            figures.verdicts(
                {
                    "with a case that the bug passes": tested,
                    "with none": untested,
                    "the graph programs again, with one `--call`": called,
                }
            ),
            f"With none: {', '.join(f'`{task}`' for task in sorted(untested)) or 'no program'}. "
            + figures.replays([*rows.values(), *called.values()]),
            figures.explained("Bugs not caught", missed),
            figures.explained(
                "Not caught with a call either",
                {task: row for task, row in called.items() if row["verdict"] not in _CAUGHT},
            ),
        ]
    )


BENCHMARKS = (
    Benchmark("humanevalfix", "Bugs caught in HumanEvalFix", humanevalfix_jobs, humanevalfix_table),
    Benchmark("quixbugs", "Bugs caught in QuixBugs", quixbugs_jobs, quixbugs_table),
)
