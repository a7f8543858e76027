"""A key that changes whenever a stored result might."""

import contextlib
import dataclasses
import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import coderefine
from coderefine.options import Options
from coderefine.project import variables
from coderefine.project.interpreter import find_interpreter
from coderefine.project.outputs import HTML, MARKDOWN, OPENING_BYTES
from coderefine.project.paths import walk
from coderefine.project.snapshot import File, Link, Snapshot

# These choose targets, or how a run is carried out and shown, but not what it finds.
_INCIDENTAL = ("top", "exclude", "jobs", "budget", "record", "show_prompts", "model_timeout")
_READ = (".py", ".pyi", ".toml", ".cfg", ".ini")
_SMALL = 1 << 16
_MANY = 10_000  # files; in a larger project no data is read
_OUTPUTS = (".patch", ".diff", ".sarif", ".pyc", ".coverage", ".DS_Store", ".swp")
_REPORTS = (".json", ".html", ".md")
_RESULTS = b'{"schema": 1, "results"'


def fingerprint(
    root: Path,
    options: Options,
    *extra: object,
    files: Mapping[str, bytes | None] | None = None,
    outputs: Collection[str] = (),
) -> str:
    """Of every file of the project, its packages, the options and coderefine itself.

    A function can depend on any file through its tests, so none is presumed irrelevant.
    `files` replaces files as in a Workspace; `outputs` are files that this run will write.
    """
    return _digest(root, options, extra, _project(root, files or {}, outputs))


def of_original(snapshot: Snapshot, files: Mapping[str, bytes | None], options: Options) -> str:
    """Likewise, of the snapshot with `files` in place of its own. No patch changes it."""

    def parts() -> Iterator[object]:
        for path in sorted({*snapshot.entries, *files}):
            entry = snapshot.entries.get(path)
            if path in files or isinstance(entry, File):
                data = files[path] if path in files else snapshot.read(path)
                if data is not None and not _is_output(path, data):
                    yield path, hashlib.sha256(data).digest()
            elif isinstance(entry, Link):
                goal = snapshot.source / entry.goal
                inside = walk(goal) if entry.goal.is_absolute() and goal.is_dir() else ()
                yield path, _stamp(goal), [_stamp(goal / each) for each in inside]

    return _digest(snapshot.source, options, (), parts())


def _is_output(path: str, data: bytes) -> bool:
    is_results = path.endswith(".json") and (not data or data.startswith(_RESULTS))
    return is_results or path.endswith(_OUTPUTS) or HTML.opens(data) or MARKDOWN.opens(data)


def _digest(root: Path, options: Options, extra: object, project: Iterator[object]) -> str:
    settings = {k: v for k, v in dataclasses.asdict(options).items() if k not in _INCIDENTAL}
    settings["env"] = sorted(variables.given(options.env).items())
    digest = hashlib.sha256(ascii((str(root), settings, extra)).encode())
    ours = Path(coderefine.__file__).parent
    parts = [
        project,
        (_stamp(ours / x) for x in walk(ours)),
        _packages(root, options),
        (_content(Path(options.prompts, x)) for x in walk(Path(options.prompts)))
        if options.prompts
        else (),
    ]
    for part in parts:
        for item in part:
            digest.update(ascii(item).encode())
    return digest.hexdigest()


def _project(
    root: Path, files: Mapping[str, bytes | None], outputs: Collection[str]
) -> Iterator[object]:
    # A run's own output, named or redirected, must not spoil the next run's key.
    written = {None, _identity(1), _identity(2), *map(_identity, outputs)}
    paths = sorted({*walk(root), *files})
    for path in paths:
        if path in files:
            if (data := files[path]) is not None:
                yield str(root / path), hashlib.sha256(data).digest()
        elif not path.endswith(_OUTPUTS) and _identity(root / path) not in written:
            yield from _content(root / path, _SMALL if len(paths) < _MANY else 0)


def _content(path: Path, small: int = _SMALL) -> list[object]:
    """Large data goes by size and time, as reading it all would take too long."""
    with contextlib.suppress(OSError):
        if path.suffix in _REPORTS and path.is_file():
            with open(path, "rb") as stream:
                if _is_output(path.name, stream.read(OPENING_BYTES)):
                    return []  # an earlier run's
        if path.is_file() and (path.suffix in _READ or path.stat().st_size < small):
            return [(str(path), hashlib.sha256(path.read_bytes()).digest())]
    return [_stamp(path)]


def _packages(root: Path, options: Options) -> Iterator[object]:
    if options.image:
        return
    python = find_interpreter(root, options.python)
    yield _stamp(python)
    for folder in sorted(python.parent.parent.glob("[Ll]ib/*/site-packages")):
        yield sorted(x.name for x in folder.glob("*-info"))


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return str(path)
    return str(path), status.st_size, status.st_mtime_ns


def _identity(place: Path | str | int) -> tuple[int, int] | None:
    try:
        status = os.stat(place)
    except OSError:
        return None
    return status.st_dev, status.st_ino
