"""Rewrites of HumanEval's solutions: by ENAMEL's experts, and by large models in EvalPerf."""

import argparse
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from tasks import datasets, figures
from tasks.case import Row, candidate_in, outside, replayed, row_of
from tasks.datasets import Task
from tasks.runner import Benchmark, Job, Rows, variant

_PLAIN_GAIN = 1.05


def _judge(task: Task, *, assume: bool) -> Row:
    case = task.case()
    flags = ("--assume", task.precondition) if assume and task.precondition else ()
    result = case.verify(candidate_in(task.rival, case), *flags)
    return row_of(result) | replayed(case, task.rival, result, task.precondition)


def enamel_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    for task in datasets.enamel(args.data):
        yield Job(task.key, "plain", partial(_judge, task, assume=False))
        if task.precondition:
            yield Job(task.key, "assumed", partial(_judge, task, assume=True))


def enamel_table(rows: Rows) -> str:
    plain = variant(rows, "plain")
    assumed = plain | variant(rows, "assumed")
    refused = {task: row for task, row in assumed.items() if row["verdict"] != "faster"}
    kept = [figures.gain(row) for row in assumed.values() if row["verdict"] == "faster"]
    summary = figures.replays(rows.values())
    if kept:
        mean = figures.shown(figures.geometric_mean(kept), ".1f", "×")
        summary += f" Geometric mean speed-up of those kept, with its 95% interval: {mean}."
    return "\n\n".join(
        [
            figures.verdicts({"with the stated precondition": assumed, "without": plain}),
            summary,
            figures.explained("Not kept, even with the precondition", refused),
        ]
    )


def _beside_plain_rule(task: Task) -> Row:
    before, after = (
        outside("best_of_five", module, task.name, test=task.test)
        for module in (task.original, task.rival)
    )
    row = _judge(task, assume=False)
    row["plain_ratio"] = round(before / after, 3) if before and after else None
    if row.get("within") is False:
        # The smallest counterexample lies outside the precondition; another may lie within.
        again = _judge(task, assume=True)
        row["differs_within"] = bool(again.get("replays") and again.get("within"))
    return row


def evalperf_jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    for task in datasets.evalperf(args.data):
        yield Job(task.key, "", partial(_beside_plain_rule, task))


def _plainly_kept(rows: Rows) -> Rows:
    return {key: row for key, row in rows.items() if (row["plain_ratio"] or 0) >= _PLAIN_GAIN}


def evalperf_table(rows: Rows) -> str:
    kept = _plainly_kept(rows)
    rest = {key: row for key, row in rows.items() if key not in kept}
    wrong = [row for row in kept.values() if row.get("replays")]
    within = sum(bool(row.get("within") or row.get("differs_within")) for row in wrong)
    no_win = [row for row in kept.values() if row["verdict"] == "not-faster"]
    slower = sum(row["speedup"][2] < 1 for row in no_win if "speedup" in row)
    return "\n\n".join(
        [
            figures.verdicts({"the plain rule keeps": kept, "the plain rule refuses": rest}),
            "The plain rule is that the tests pass and the best of five timings is 5% faster. Of "
            f"the {len(kept)} that it keeps, {len(wrong)} differ on an input that replays, "
            f"{within} of them "
            "within the task's stated precondition (any input, where it states none). "
            f"Another {len(no_win)} show no win; {slower} of those are shown to be slower on some "
            f"size. {figures.replays(rows.values())}",
        ]
    )


def evalperf_chart(rows: Rows) -> str:
    counts = Counter(row["verdict"] for row in _plainly_kept(rows).values())
    shares = {name: figures.share(n, counts.total()) for name, n in counts.most_common()}
    return figures.bars("Verdicts on what the plain rule keeps (95% intervals)", shares, ".0%")


BENCHMARKS = (
    Benchmark("enamel", "Experts' solutions kept in ENAMEL", enamel_jobs, enamel_table),
    Benchmark(
        "evalperf", "What the judge adds in EvalPerf", evalperf_jobs, evalperf_table, evalperf_chart
    ),
)
