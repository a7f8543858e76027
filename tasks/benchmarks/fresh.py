"""Does the judge agree with labels given beforehand to patches that maintainers shipped?"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import coderefine
from coderefine.cli.main import tune_interpreter
from tasks import figures, shipped
from tasks.case import Row
from tasks.patches import apart
from tasks.runner import Benchmark, Job, Rows, variant
from tasks.shipped import WORKLOAD, Laid

PLAIN, JUDGED = "plain", "judged"
FIRST = "first"  # rows from before the judge was mended on these patches, which no job remakes
LABELS = ("same", "differs")
_PLAIN_GAIN = 1.05
_TIMINGS = 5
_SEEDS = 10
_WITNESS = "witness.py"


@contextmanager
def _trees(laid: Laid) -> Iterator[tuple[Path, Path]]:
    """Copies without and with the patch, so that the judge finds the release untouched."""
    with tempfile.TemporaryDirectory(prefix="coderefine-bench-") as folder:
        old, patched = Path(folder, "old"), Path(folder, "patched")
        for tree in (old, patched):
            shutil.copytree(laid.root, tree, ignore=shutil.ignore_patterns("__pycache__"))
            (tree / _WITNESS).write_bytes(shipped.script(laid.shipped.witness, tree))
        for path, source in laid.files.items():
            (patched / path).write_bytes(source)
        yield old, patched


def _run(laid: Laid, tree: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    variables = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": str(tree / "src")}
    # Or else every timing would include compiling the package.
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return subprocess.run([laid.python, *arguments], cwd=tree, env=variables, capture_output=True)


def _passes(laid: Laid, tree: Path) -> bool:
    """Some releases' property tests fail on a rare draw, which a maintainer would run again."""
    is_random = "hypothesis" in laid.shipped.needs
    tries = [[f"--hypothesis-seed={n}"] for n in range(_SEEDS)] if is_random else [[]]
    command = ("-m", "pytest", "-q", *laid.shipped.tests)
    return any(_run(laid, tree, *command, *seed).returncode == 0 for seed in tries)


def _best_seconds(laid: Laid, trees: tuple[Path, Path]) -> list[float]:
    """In turns, so that a busy spell falls on both."""
    seconds: dict[Path, list[float]] = {tree: [] for tree in trees}
    for tree in trees * _TIMINGS:
        started = time.perf_counter()
        _run(laid, tree, WORKLOAD)
        seconds[tree].append(time.perf_counter() - started)
    return [min(each) for each in seconds.values()]


def _plain(laid: Laid) -> Row:
    with _trees(laid) as trees:
        old, patched = trees
        if not _passes(laid, old):
            return {"verdict": "error", "reason": "The tests fail without the patch."}
        workloads = [_run(laid, tree, WORKLOAD) for tree in trees]
        witnesses = [_run(laid, tree, _WITNESS) for tree in trees]
        # A script that dies would pass for a fast one, or for one that prints differently.
        if failed := [each for each in workloads + witnesses if each.returncode]:
            return {"verdict": "error", "reason": failed[0].stderr.decode(errors="replace")[-300:]}
        passes = _passes(laid, patched)
        before, after = _best_seconds(laid, trees)
    kept = passes and before / after >= _PLAIN_GAIN
    return {
        "verdict": "kept" if kept else "not faster" if passes else "tests fail",
        "kept": kept,
        "speedup": round(before / after, 3),
        "workload_seconds": round(before, 2),
        "workload_differs": workloads[0].stdout != workloads[1].stdout,
        "witness_differs": witnesses[0].stdout != witnesses[1].stdout,
    }


def _judge(laid: Laid) -> Row:
    """The reproducer quotes the package, so it stays in the data folder, beside the diff."""
    tune_interpreter()
    started, test = time.monotonic(), laid.diff.with_name("reproducer.py")
    test.unlink(missing_ok=True)
    try:
        result = coderefine.verify_patch(
            diff=laid.diff,
            root=laid.root,
            python=laid.python,
            tests=laid.shipped.tests,
            workload=WORKLOAD,
        )
    except coderefine.CoderefineError as error:
        return {"verdict": "error", "reason": str(error)[:300]}
    if result is None:
        return {"verdict": "error", "reason": "The judge saw no change."}
    if result.reproducer:
        test.write_text(result.reproducer.source, "utf-8")
    return {
        "verdict": result.verdict,
        "kept": result.kept,
        "reason_code": result.reason_code,
        "reason": result.reason[:300],
        "reproducer": result.reproducer is not None,
        "speedup": result.speedup and round(result.speedup, 3),
        "seconds": round(time.monotonic() - started, 1),
    }


def _labelled(laid: Laid, work: Callable[[Laid], Row]) -> Row:
    return {"label": laid.shipped.label} | work(laid)


def jobs(args: argparse.Namespace, stack: ExitStack) -> Iterator[Job]:
    for each in shipped.load():
        laid = shipped.laid_out(each, args.data)
        yield Job(each.name, PLAIN, partial(_labelled, laid, _plain))
        yield Job(each.name, JUDGED, partial(_labelled, laid, partial(apart, _judge)))


def _with_label(rows: Rows, label: str) -> Rows:
    return {name: row for name, row in rows.items() if row["label"] == label}


def _kept(rows: Rows) -> str:
    return f"{sum(bool(r.get('kept')) for r in rows.values())} of {len(rows)}" if rows else "-"


def _misses(rows: Rows, whose: str, *, is_ours: bool) -> list[str]:
    whys = {each.name: each.why for each in shipped.load()}
    wrong = {
        name: row | {"reason": whys.get(name, "")}
        for name, row in _with_label(rows, "differs").items()
        if row.get("kept")
    }
    lost = {
        name: {"reason": f"timed at {row.get('speedup')}×"} | row
        for name, row in _with_label(rows, "same").items()
        if not row.get("kept")
    }
    unshown = {
        x: row for x, row in _with_label(rows, "differs").items() if not row.get("reproducer")
    }
    lists = {"differs, but kept": wrong, "same, but not kept": lost}
    lists |= {"differs, with no reproducer": unshown} if is_ours else {}
    return [
        figures.explained(f"{whose.capitalize()}: labelled {what}", some)
        for what, some in lists.items()
        if some
    ]


def _outcome(row: Row | None) -> str:
    if row is None:
        return "-"
    return f"`{row['verdict']}`" + (f" {row['speedup']:.2f}×" if row.get("speedup") else "")


def table(rows: Rows) -> str:
    plain, _, judged = every = [variant(rows, x) for x in (PLAIN, FIRST, JUDGED)]
    whose = ["the plain rule", "our first result", "after mending"]
    counts = ([f"`{x}`", *(_kept(_with_label(y, x)) for y in every)] for x in LABELS)
    each = (
        [name, f"`{row['label']}`", *(_outcome(some.get(name)) for some in every)]
        for name, row in sorted((plain | judged).items())
    )
    parts = [
        figures.table(["kept, of those model-labelled", *whose], counts),
        "The plain rule is that the tests pass and the best of five timings is 5% faster.",
    ]
    if differing := _with_label(plain, "differs"):
        shown = sum(bool(row.get("witness_differs")) for row in differing.values())
        parts.append(f"Witnesses that print differently: {shown} of {len(differing)}.")
    parts.append(figures.table(["patch", "label", *whose], each))
    for some, name in zip(every, whose, strict=True):
        parts += _misses(some, name, is_ours=some is not plain) if some else []
    return "\n\n".join(parts)


BENCHMARKS = (Benchmark("fresh", "Performance patches that maintainers shipped", jobs, table),)
