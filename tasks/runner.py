"""Runs a benchmark's jobs and keeps their rows, so that a stopped run goes on where it was."""

import argparse
import json
import os
import platform
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from coderefine import CoderefineError
from tasks.case import Row

VERSION = 1
ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "docs" / "results"

Rows = dict[str, Row]


@dataclass(frozen=True)
class Job:
    task: str
    variant: str  # "" where a task has one job
    run: Callable[[], Row]

    @property
    def key(self) -> str:
        return f"{self.task} {self.variant}".strip()


@dataclass(frozen=True)
class Benchmark:
    name: str
    summary: str
    # The stack holds what the jobs share, such as a model, until the run ends.
    jobs: Callable[[argparse.Namespace, ExitStack], Iterator[Job]]
    table: Callable[[Rows], str]
    chart: Callable[[Rows], str] | None = None


def variant(rows: Rows, name: str) -> Rows:
    """The rows of one variant, by task."""
    return {key.partition(" ")[0]: r for key, r in rows.items() if key.partition(" ")[2] == name}


def load(path: Path) -> tuple[Rows, str]:
    """The rows, and the machine that made them."""
    if not path.exists():
        return {}, ""
    try:
        document = json.loads(path.read_text("utf-8"))
        if document["version"] == VERSION:
            return document["rows"], document["machine"]
    except (ValueError, KeyError, TypeError):
        pass
    raise CoderefineError(f"{path} is not a results file of version {VERSION}; delete it.")


def save(path: Path, rows: Rows, machine: str) -> None:
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(row)}" for key, row in rows.items())
    head = f'"version": {VERSION}, "machine": {json.dumps(machine)}'
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(f'{{{head}, "rows": {{\n{lines}\n}}}}\n', "utf-8")
    partial.replace(path)


def run(jobs: list[Job], path: Path, at_once: int, redo: Callable[[Row], bool]) -> Rows:
    rows, _ = load(path)
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"Python {platform.python_version()}, {at_once} at a time"
    )
    waiting = [job for job in jobs if job.key not in rows or redo(rows[job.key])]
    print(f"{len(waiting)} of {len(jobs)} jobs to run", flush=True)
    pool = ThreadPoolExecutor(at_once)
    try:
        futures = {pool.submit(job.run): job for job in waiting}
        for number, future in enumerate(as_completed(futures), 1):
            key = futures[future].key
            rows[key] = future.result()
            save(path, rows, machine)
            print(f"{number}/{len(waiting)} {key}: {json.dumps(rows[key])}", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    return rows
