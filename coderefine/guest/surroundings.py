"""Notes what the project's code asks for and is not given, to say why a test fails only here."""

from __future__ import annotations

import functools
import os
import sys
import traceback
from typing import Any

from ..wire.messages import Failure
from . import project
from .effects.effect import called_by_project

_MAX_FILES = 200

variables: dict[str, None] = {}  # withheld ones
files: dict[str, None] = {}  # opened, or run
denied: dict[str, None] = {}


@functools.cache  # so that it acts once
def watch() -> None:
    cls: Any = type(os.environ)
    get, withheld = cls.__getitem__, frozenset(project.setup.withheld)

    def noted(environment: Any, name: Any) -> Any:
        if name in withheld and called_by_project(4):
            variables[name] = None
        return get(environment, name)

    cls.__getitem__ = noted


def watch_files() -> None:
    sys.addaudithook(_hook)


def _hook(event: str, args: Any) -> None:
    if event in ("open", "os.listdir", "os.scandir"):
        path, *_ = args
        if isinstance(path, (str, os.PathLike)) and len(files) < _MAX_FILES:
            files[str(path)] = None
    elif event == "subprocess.Popen":
        program, *_ = args
        denied[f"runs `{os.path.basename(str(program))}`"] = None
    elif event in ("socket.connect", "socket.getaddrinfo"):
        denied["uses the network"] = None


def clear() -> None:
    for each in (variables, files, denied):
        each.clear()


def unreadable() -> tuple[str, ...]:
    """Those of the project are given from its root."""
    found = []
    for path in list(files):
        full = os.path.abspath(path)
        try:
            os.close(os.open(full, os.O_RDONLY | os.O_NONBLOCK))
        except PermissionError:
            found.append(project.relative(full) if project.in_project(full) else full)
        except (OSError, ValueError):
            found += [project.relative(full)] * (project.in_project(full) and ".pyc" not in full)
    return tuple(found)


def failure(error: BaseException) -> Failure:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if project.in_project(frame.filename)]
    *_, said = traceback.format_exception_only(type(error), error)
    where = "".join(f" ({project.relative(x.filename)}:{x.lineno})" for x in own[-1:])
    return Failure(type(error).__name__, said.strip()[:300] + where, tuple(variables))
