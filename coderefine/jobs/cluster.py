"""Runs targets on a Dask cluster: one task each, so a comparison never spans two machines."""

import dataclasses
import io
import os
import tempfile
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.jobs.optimize import optimize_targets, skipped
from coderefine.judge.session import Session
from coderefine.model.choice import open_models
from coderefine.options import Options
from coderefine.progress import Event, Progress, silent
from coderefine.project import git
from coderefine.project.interpreter import find_interpreter
from coderefine.project.paths import walk
from coderefine.report.result import Result
from coderefine.source.files import SourceFile
from coderefine.source.target import Target, find_target

MAX_SNAPSHOT_BYTES = 256 << 20
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 300


def optimize_on_cluster(
    address: str, root: Path, targets: Sequence[Target], options: Options, progress: Progress
) -> Iterator[Result]:
    """Results as they finish. The scheduler gives a lost worker's target to another."""
    try:
        import distributed
    except ImportError:
        raise CoderefineError(
            "--scheduler needs Dask; run `pip install '.[cluster]'` in coderefine's clone."
        ) from None
    dask: Any = distributed
    if options.record or options.replay or options.start:
        raise CoderefineError("Workers cannot use --record, --replay or --from; drop --scheduler.")
    archive = snapshot(root)
    python = None if options.image else str(find_interpreter(root, options.python))
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise CoderefineError(
            f"No Dask scheduler answers at {address}; start one with `dask scheduler`."
        ) from None
    with client:
        progress(Event(step="waiting for the cluster"))
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise CoderefineError(
                f"The cluster has no worker; run `dask worker {address}`."
            ) from None
        # A task's result is made again when its worker dies; scattered data would be lost.
        shared = client.submit(bytes, archive, pure=False)
        run = uuid.uuid4().hex
        futures = {
            client.submit(_work, shared, x.file, x.name, options, python, key=f"{x.id}-{run}"): x
            for x in targets
        }
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except dask.KilledWorker:
                yield skipped(futures[future], "Every worker that took it died; see their logs.")
            except (dask.CancelledError, dask.comm.CommClosedError):
                raise CoderefineError(
                    f"The scheduler at {address} was lost; run again to resume."
                ) from None


def snapshot(root: Path) -> bytes:
    """The project as a zip file, without hidden files and ignored data, which may be secret."""
    ignored = tuple(git.ignored(root))
    buffer, size = io.BytesIO(), 0
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in walk(root):
            file = root / path
            private = file.name.startswith(".") and file.name != ".ruff.toml"
            if private or not file.is_file() or not file.resolve().is_relative_to(root):
                continue
            if path.startswith(ignored) and file.suffix not in (".py", ".pyi", ".so"):
                continue
            size += file.stat().st_size
            if size > MAX_SNAPSHOT_BYTES:
                raise CoderefineError(
                    f"The project is over the {MAX_SNAPSHOT_BYTES >> 20} MB that workers are "
                    f"sent, at {path}; have Git ignore large data."
                )
            archive.write(file, path)
    return buffer.getvalue()


def _work(
    archive: bytes, file: SourceFile, name: str, options: Options, python: str | None
) -> Result:
    """On a worker. It uses the client's interpreter if it has that path, and else its own."""
    import distributed

    if python:
        options = dataclasses.replace(options, python=python if os.path.exists(python) else None)
    # Dask clears a dead worker's folder, which the system's temporary folder would keep.
    with tempfile.TemporaryDirectory(dir=distributed.get_worker().local_directory) as folder:
        root = Path(folder).resolve()
        with zipfile.ZipFile(io.BytesIO(archive)) as source:
            for member in source.infolist():
                os.chmod(source.extract(member, root), member.external_attr >> 16 & 0o777)
        with (
            open_models(options, silent) as models,
            Session(root, options, files={file.path: file.data}) as session,
        ):
            target = find_target(file, name)
            return next(optimize_targets(session, [target], models, silent))
