"""Judges a patch to a real package for its behaviour alone, as `verify --diff --same` does."""

import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import coderefine
from coderefine.cli.main import tune_interpreter
from coderefine.report.patch import patch
from tasks.case import Row
from tasks.releases import Release


def apart(work: Callable[..., Row], *arguments: object) -> Row:
    """In a process of its own, since threads would wait for each other's timing."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def judged(
    release: Release, name: str, files: Mapping[str, bytes], model_command: str | None = None
) -> Row:
    """The diff and its reproducer quote the package, so they stay in the data folder."""
    diff = release.home / "patches" / (re.sub(r"\W+", "-", name) + ".diff")
    diff.parent.mkdir(exist_ok=True)
    before = {path: release.read(path) for path in files if (release.root / path).exists()}
    diff.write_bytes(patch(before, files))
    return {"package": release.package.name} | apart(_judge, release, diff, model_command)


def _judge(release: Release, diff: Path, model_command: str | None) -> Row:
    tune_interpreter()
    started, test = time.monotonic(), diff.with_suffix(".py")
    test.unlink(missing_ok=True)
    try:
        result = coderefine.verify_patch(
            diff=diff,
            root=release.root,
            same=True,
            python=release.python,
            tests=[release.package.tests],
            model_command=model_command,
        )
    except coderefine.CoderefineError as error:
        return {"verdict": "error", "reason": str(error)[:300]}
    if result is None:
        return {"verdict": "error", "reason": "The judge saw no change."}
    if result.reproducer:
        test.write_text(result.reproducer.source, "utf-8")
    row: Row = {
        "verdict": result.verdict,
        "reason_code": result.reason_code,
        "reproducer": result.reproducer is not None,
        "seconds": round(time.monotonic() - started, 1),
        "inputs": result.evidence.inputs,
    }
    return row if result.kept else row | {"reason": result.reason[:300]}
