"""Does the judge run on real packages, and catch faults that their tests miss?"""

import argparse
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from multiprocessing import get_context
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
from tasks import figures
from tasks.case import Row, environment
from tasks.mutants import mutants
from tasks.runner import Benchmark, Job, Rows

FUNCTIONS = 20
TRIES = 30  # mutations, to find one that the tests miss
_CAUGHT = ("differs", "crashed")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    folder: str
    tests: str
    needs: tuple[str, ...] = ()
    settings: str = ""  # Django's


PACKAGES = (
    Package("toolz", "1.0.0", "toolz", "toolz/tests"),
    Package("sqlparse", "0.5.3", "sqlparse", "tests"),
    Package("tabulate", "0.9.0", "tabulate", "test", ("wcwidth",)),
    Package("transforms3d", "0.4.2", "transforms3d", "transforms3d/tests", ("numpy",)),
    Package(
        "django-filter",
        "25.1",
        "django_filters",
        "tests",
        ("django<5.3", "djangorestframework", "pytest-django", "pytz"),
        "tests.settings",
    ),
)


def _fetched(package: Package, data: Path) -> tuple[Path, Options]:
    """Its source distribution, beside an environment with only what its tests need."""
    home = data.resolve() / "packages" / package.name
    python = home / "env" / "bin" / "python"
    if not (home / "tree").exists():
        environment(home / "env", *package.needs)
        pip = [sys.executable, "-m", "pip", "-q"]
        release = [f"{package.name}=={package.version}", "--no-binary", package.name]
        subprocess.run([*pip, "download", "--no-deps", "-d", home, *release], check=True)
        with tarfile.open(next(home.glob("*.tar.gz"))) as archive:
            archive.extractall(home / "tree", filter="data")
    root = next((home / "tree").iterdir())
    if package.settings:
        (root / "pytest.ini").write_text(f"[pytest]\nDJANGO_SETTINGS_MODULE = {package.settings}\n")
    return root, Options(python=str(python), tests=(package.tests,))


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


def _mutant(judge: TargetJudge) -> Row | None:
    """The verdict on the first mutation that the tests miss."""
    for code, line in islice(mutants(judge.target.code, judge.target.id), TRIES):
        started, verdict = time.monotonic(), judge.verify(code)
        hung_a_test = verdict.name == "crashed" and not verdict.counterexample
        if verdict.name not in ("tests-fail", "invalid", "skipped") and not hung_a_test:
            return _row(verdict, started) | {"mutation": line[:120]}
    return None


def _judge(root: Path, options: Options, name: str) -> Row:
    path, _, function = name.partition("::")
    tune_interpreter()
    started = time.monotonic()
    try:
        with Session(root, options) as session:
            target = find_target(session.workspace.read(path), function)
            judge = TargetJudge(session, target)
            return _row(judge.verify(target.code), started) | {"mutant": _mutant(judge)}
    except CoderefineError as error:
        return {"verdict": "error", "reason": str(error)[:300]}


def _apart(root: Path, options: Options, name: str) -> Row:
    """In a process of its own, since threads would wait for each other's timing."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_judge, root, options, name).result()


def jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    if args.data is None:
        raise CoderefineError("Name a folder to download the packages into.")
    fetched = [(each, *_fetched(each, args.data)) for each in PACKAGES]
    # One from each package in turn, so that the first so many are a fair sample.
    for names in zip(*(_drawn(*each) for each in fetched), strict=True):
        for name, (_, root, options) in zip(names, fetched, strict=True):
            yield Job(name, "", partial(_apart, root, options, name))


def table(itself: Rows) -> str:
    faults = {name: row["mutant"] for name, row in itself.items() if row.get("mutant")}
    by_package = {
        f"{each.name} {each.version}": {
            n: r for n, r in itself.items() if n.startswith(each.folder)
        }
        for each in PACKAGES
    }
    untimed = {name: row for name, row in itself.items() if "speedup" not in row}
    missed = {
        name: row | {"reason": f"`{row['mutation']}` {row.get('reason', '')}"}
        for name, row in faults.items()
        if row["verdict"] not in _CAUGHT
    }
    return "\n\n".join(
        [
            figures.verdicts(by_package),
            f"Run, compared and timed: {len(itself) - len(untimed)} of {len(itself)}.",
            figures.explained("Not timed", untimed),
            figures.verdicts({"mutations that the tests miss": faults}),
            f"Caught: {len(faults) - len(missed)} of {len(faults)}.",
            figures.explained("Mutations not caught", missed),
        ]
    )


BENCHMARKS = (Benchmark("packages", "Real packages", jobs, table),)
