"""Reads a request on stdin, runs the workload or the tests under one instrument, prints JSON."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import os
import random
import runpy
import sys
import traceback
from typing import Any

from .counter import Counter
from .sampler import Sampler

# These hold the state of the process, or the seed.
_SHARED = ("importlib", "random", "threading", __package__)


def main(loaded: set[str]) -> None:
    """`loaded` names the modules that the interpreter started with."""
    request = json.load(sys.stdin)
    channel, pid = os.fdopen(os.dup(1), "w"), os.getpid()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    _import_from_the_copy(request["root"], request["front"])
    files = {os.path.abspath(path): path for path in request["files"]}
    instrument = (
        Counter(files, request["hot"], request["seconds"])
        if request["instrument"] == "counter"
        else Sampler(files)
    )
    failure = None
    random.seed(0)
    if request["argv"]:
        # What we have imported, the workload must import anew, or that would seem to cost nothing.
        for name in set(sys.modules) - loaded:
            if name.partition(".")[0] not in _SHARED:
                del sys.modules[name]
    try:
        with instrument:
            _run_workload(request["argv"]) if request["argv"] else _run_tests(request["tests"])
    except SystemExit as error:
        failure = None if error.code in (None, 0) else f"it exited with {error.code}"
    except BaseException as error:
        failure = traceback.format_exception_only(type(error), error)[-1].strip()[:300]
    if os.getpid() == pid:  # a fork of the workload's may come back here too
        report = {"failure": failure, "python": sys.version_info[:2], **instrument.report()}
        print(json.dumps(report), file=channel, flush=True)


def _import_from_the_copy(root: str, front: list[str]) -> None:
    def moved(path: str) -> str:
        """An editable install names the user's tree; the same place in the copy is meant."""
        here = os.getcwd() + path[len(root) :]
        return here if (path + os.sep).startswith(root + os.sep) and os.path.exists(here) else path

    sys.path[:] = [*map(os.path.abspath, front), *map(moved, sys.path)]
    for name, finder in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(finder, "MAPPING"):
            finder.MAPPING.update({key: moved(path) for key, path in finder.MAPPING.items()})


def _run_workload(argv: list[str]) -> None:
    if argv[0] == "-m":
        sys.argv = argv[1:]
        runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
    else:
        script, sys.argv = os.path.abspath(argv[0]), argv
        sys.path.insert(0, os.path.dirname(script))
        runpy.run_path(script, run_name="__main__")


def _run_tests(paths: list[str]) -> None:
    """Whether they pass is the judge's business."""
    if importlib.util.find_spec("pytest"):
        pytest: Any = importlib.import_module("pytest")
        flags = ["-q", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
        # Coverage would take the trace function, and a time-out the alarm.
        flags += ["--no-cov"] if importlib.util.find_spec("pytest_cov") else []
        flags += ["--timeout=0"] if importlib.util.find_spec("pytest_timeout") else []
        pytest.main([*flags, *paths])
    else:
        with contextlib.suppress(SystemExit):
            importlib.import_module("unittest").main(None, argv=["unittest", *paths])
