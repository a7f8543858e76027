"""Does the judge run on real packages, and catch faults that their tests miss?"""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random

from coderefine import CoderefineError
from coderefine.cli.main import tune_interpreter
from coderefine.judge import program
from coderefine.judge.candidates import TargetJudge
from coderefine.judge.session import Session
from coderefine.judge.verdict import Verdict
from coderefine.options import Options
from coderefine.source.target import find_target, list_targets
from tasks import figures, labels, missed
from tasks.case import Row
from tasks.patches import apart, judged
from tasks.releases import PACKAGES, Package, Release, fetched, in_turn
from tasks.runner import Benchmark, Job, Rows, load, variant

FUNCTIONS = 20
MUTATION, HELPED = "mutation", "helped"
# Their functions are each judged against themselves.
_TIMED = [PACKAGES[x] for x in ("toolz", "sqlparse", "tabulate", "transforms3d", "django-filter")]


def _drawn(package: Package, root: Path, options: Options) -> list[str]:
    """Functions that its tests run, chosen by a fixed seed."""
    listing = root.parent.parent / "tested.txt"
    if not listing.exists():
        with Session(root, options) as session:
            run = program.profile(session.workspace)
            paths = {path for path, _ in run if path.startswith(package.folder + "/")}
            targets = [
                t
                for p in paths
                if "/test" not in p
                for t in list_targets(session.workspace.read(p))
            ]
        listing.write_text(
            "\n".join(sorted(t.id for t in targets if (t.file.path, t.first_line) in run))
        )
    return Random(0).sample(listing.read_text().splitlines(), FUNCTIONS)


def _row(verdict: Verdict, started: float) -> Row:
    row: Row = {"verdict": verdict.name, "seconds": round(time.monotonic() - started, 1)}
    row["inputs"] = verdict.evidence.inputs
    if verdict.speedup:
        row["speedup"] = [round(getattr(verdict.speedup, x), 3) for x in ("ratio", "low", "high")]
    if verdict.counterexample:
        row["aspect"] = verdict.counterexample.aspect
    return row if verdict.speedup or verdict.kept else row | {"reason": verdict.reason[:300]}


def _judge(root: Path, options: Options, name: str) -> Row:
    path, _, function = name.partition("::")
    tune_interpreter()
    started = time.monotonic()
    try:
        with Session(root, options) as session:
            target = find_target(session.workspace.read(path), function)
            return _row(TargetJudge(session, target).verify(target.code), started)
    except CoderefineError as error:
        return {"verdict": "error", "reason": str(error)[:300]}


def _against_themselves(release: Release) -> Iterator[Job]:
    options = Options(python=release.python, tests=(release.package.tests,))
    for name in _drawn(release.package, release.root, options):
        yield Job(name, "", partial(apart, _judge, release.root, options, name))


def _mutated(release: Release, fault: missed.Missed, model_command: str | None = None) -> Row:
    row = judged(release, fault.name, fault.applied(release), model_command)
    return row | {"is_reached": bool(fault.tests)}


def _unshown(rows: Rows) -> Rows:
    """The mutations that change public behaviour, and got no reproducer."""
    label = labels.load()
    return {name: x for name, x in rows.items() if label[name].witness and not x.get("reproducer")}


def jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    done, _ = load(args.results / "packages.json")
    unshown = _unshown(variant(done, MUTATION)) if args.model_command else {}
    for fault in missed.load():
        release = fetched(PACKAGES[fault.package], args.data)
        if release.package.version != fault.version:
            raise CoderefineError(f"{missed.LIST} is of another {fault.package}; remake it.")
        yield Job(fault.name, MUTATION, partial(_mutated, release, fault))
        if fault.name in unshown:
            yield Job(fault.name, HELPED, partial(_mutated, release, fault, args.model_command))
    if {MUTATION, HELPED}.isdisjoint(
        (args.only or "").split(",")
    ):  # drawing these profiles five suites
        yield from in_turn(_against_themselves(fetched(each, args.data)) for each in _TIMED)


def _of_themselves(rows: Rows) -> list[str]:
    by_package = {
        f"{each.name} {each.version}": {n: r for n, r in rows.items() if n.startswith(each.folder)}
        for each in _TIMED
    }
    untimed = {name: row for name, row in rows.items() if "speedup" not in row}
    return [
        figures.verdicts(by_package),
        f"Run, compared and timed: {len(rows) - len(untimed)} of {len(rows)}.",
        figures.explained("Not timed", untimed),
    ]


def _of_mutations(rows: Rows) -> list[str]:
    by_package = {
        f"mutations of {name} {each.version}": {
            n: r for n, r in rows.items() if r["package"] == name
        }
        for name, each in PACKAGES.items()
    }
    label = labels.load()
    if unlabelled := sorted(rows.keys() - label.keys()):
        raise CoderefineError(f"{labels.LABELS} has no label for {unlabelled[0]}; add one.")
    visible = {name: row for name, row in rows.items() if label[name].witness}
    invisible = {name: row for name, row in rows.items() if name not in visible}
    unshown = _unshown(rows)
    disputed = {name: row for name, row in invisible.items() if row.get("reproducer")}
    shown = len(visible) - len(unshown)
    percent = f" ({shown / len(visible):.0%})" if visible else ""
    totals = {
        "all that the tests miss": rows,
        "those that change public behaviour": visible,
        "those that change nothing visible": invisible,
    }
    return [
        figures.verdicts(by_package | totals),
        f"Of the {len(visible)} that change public behaviour, {shown} got a reproducer{percent}. "
        "Which ones do is model-labelled, each with a script that shows the change.",
        figures.explained("Change public behaviour, but got no reproducer", unshown),
        figures.explained(
            "Change nothing visible",
            {
                name: {"verdict": row["verdict"], "reason": label[name].why}
                for name, row in invisible.items()
            },
        ),
        figures.explained("Labelled as changing nothing visible, but got a reproducer", disputed),
    ]


def _with_a_model(rows: Rows) -> list[str]:
    unshown = _unshown(rows)
    return [
        f"Of {len(rows)} that got none and were judged again with a model's scenarios, "
        f"{len(rows) - len(unshown)} then got one.",
        figures.explained("Got no reproducer with a model either", unshown),
    ]


def table(rows: Rows) -> str:
    writers = {"": _of_themselves, MUTATION: _of_mutations, HELPED: _with_a_model}
    parts = ((write, variant(rows, name)) for name, write in writers.items())
    return "\n\n".join(text for write, some in parts if some for text in write(some))


BENCHMARKS = (Benchmark("packages", "Real packages", jobs, table),)
