"""What `--model none` speeds up: in the examples, and in the public data sets' correct programs."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from coderefine import rules
from coderefine.source.files import SourceFile
from coderefine.source.target import find_target, list_targets
from tasks import datasets, figures
from tasks.benchmarks.bugs import tests_of
from tasks.case import MODULE, Case, Row, from_folder, row_of
from tasks.datasets import Task
from tasks.runner import Benchmark, Job, Rows

_EXAMPLES = {"shop": (), "legacy": ("--workload", "nightly.py")}


def _optimize(case: Case, *flags: str) -> Row:
    result = case.run("optimize", case.target, "--model", "none", *flags)
    return row_of(result) | {"function": case.name, "author": result.get("author")}


def _public(task: Task) -> Row:
    return _optimize(task.case(None if task.test else tests_of(task, task.calls)))


def jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    """A job for each function for which a rule has a candidate."""
    for project, flags in _EXAMPLES.items():
        folder = datasets.HERE / "examples" / project
        for path, text in sorted(from_folder(folder, "").files.items()):
            targets = list_targets(SourceFile(path, text.encode())) if path.endswith(".py") else []
            for target in filter(rules.candidates, targets):
                run = partial(_optimize, from_folder(folder, target.id), *flags)
                yield Job(f"{project}/{target.name}", "", run)
    public = {
        "HumanEval": list(datasets.humaneval(args.data).values()),
        "QuixBugs": datasets.quixbugs(args.data),
    }
    for origin, tasks in public.items():
        for task in tasks:
            if rules.candidates(find_target(SourceFile(MODULE, task.original.encode()), task.name)):
                yield Job(f"{origin}/{task.key}", "", partial(_public, task))


def table(rows: Rows) -> str:
    origins = dict.fromkeys(key.partition("/")[0] for key in rows)
    groups = {o: {k: r for k, r in rows.items() if k.startswith(f"{o}/")} for o in origins}
    kept = [
        [
            key if key.endswith(row["function"]) else f"{key} {row['function']}",
            f"`{row['author'].removeprefix('rule:')}`",
            figures.shown(row["speedup"], ",.1f", "×"),
            row["workload"],
        ]
        for key, row in rows.items()
        if row["verdict"] == "faster"
    ]
    gains = figures.table(["function", "rule", "speed-up (99% interval)", "on"], kept)
    refused = {key: row for key, row in rows.items() if row["verdict"] != "faster"}
    return "\n\n".join(
        [
            figures.verdicts(groups),
            f"<details><summary>Kept: {len(kept)}</summary>\n\n{gains}\n\n</details>",
            figures.explained("Not kept", refused),
        ]
    )


BENCHMARKS = (Benchmark("rules", "The rules alone", jobs, table),)
