"""Does the judge keep edits to real packages that change nothing?"""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from random import Random
from typing import NamedTuple

from coderefine.source import names
from coderefine.source.modules import Modules
from tasks import figures
from tasks.case import Row
from tasks.edits import KINDS
from tasks.edits.syntax import Edit
from tasks.patches import judged
from tasks.reach import Reach
from tasks.releases import QUICK, Release, fetched, in_turn
from tasks.runner import Benchmark, Job, Rows, variant

COUNT = 50


class Drawn(NamedTuple):
    release: Release
    target: str
    kind: str
    edit: Edit


def _of_kind(reach: Reach, kind: str) -> Iterator[Drawn]:
    """At most one in each function, at a statement that a test runs."""
    release, random = reach.release, Random(kind)
    paths = [each.relative_to(release.root).as_posix() for each in release.root.rglob("*.py")]
    modules = Modules(paths, release.read)
    functions = list({each.id: each for each in reach.functions()}.values())
    random.shuffle(functions)
    for function in functions:
        edits = [
            x
            for x in KINDS[kind](function, modules)
            if reach.tests_at(function.file.path, x.statement.lineno, names.last_line(x.statement))
        ]
        if edits:
            yield Drawn(release, function.id, kind, random.choice(edits))


def drawn(reaches: list[Reach]) -> list[Drawn]:
    by_kind = (in_turn([_of_kind(each, kind) for each in reaches]) for kind in KINDS)
    return list(islice(in_turn(by_kind), COUNT))


def _judge(each: Drawn) -> Row:
    return judged(each.release, f"{each.target} {each.kind}", each.edit.make())


def jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    with ExitStack() as tracing:
        edits = drawn([tracing.enter_context(Reach(fetched(each, args.data))) for each in QUICK])
    return (Job(each.target, each.kind, partial(_judge, each)) for each in edits)


def table(rows: Rows) -> str:
    refused = {name: row for name, row in rows.items() if row["verdict"] != "same"}
    return "\n\n".join(
        [
            figures.verdicts({kind: variant(rows, kind) for kind in KINDS}),
            f"Kept as `same`: {len(rows) - len(refused)} of {len(rows)}.",
            figures.explained("Not kept", refused),
        ]
    )


BENCHMARKS = (Benchmark("harmless", "Harmless edits to real packages", jobs, table),)
