"""Runs the project's own code: its import, its tests, a workload, or calls that the user gave."""

from __future__ import annotations

import builtins
import contextlib
import gc
import importlib
import importlib.machinery
import importlib.util
import os
import random
import runpy
import sys
import traceback
import types
from typing import Any

from . import ground, lazy, loader, pins, profiler, sites, wire
from .record import Recorder


def preload() -> None:
    """In the root, so that each test run starts from a fork that has already paid for it."""
    gc.disable()
    with contextlib.suppress(Exception):
        importlib.import_module("pytest")
        importlib.import_module(f"{__package__}.suites")
    gc.freeze()  # pytest collects garbage several times, and would copy all these pages
    gc.enable()


def _failure(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if loader.in_project(frame.filename)]
    said = traceback.format_exception_only(type(error), error)[-1].strip()[:300]
    if own:
        said += f" ({os.path.relpath(own[-1].filename, loader.setup['copy'])}:{own[-1].lineno})"
    return {"failure": said}


def load(request: wire.Request, send: wire.Send) -> None:
    """Import the target's module and, if asked, stay as site 0."""
    loader.enter_copy()
    sys.path += [path for path in request["path"] if path not in sys.path]
    sys.argv = [loader.setup["path"]]
    random.seed(0)
    try:
        loader.module = loader.import_target(request["modules"])
    except BaseException as error:
        send(_failure(error))
        return
    for number in request.get("parks", ()):
        sites.park(number, [], request["fd"], ground.settle)
    send({"loaded": True})


def run(request: wire.Request, send: wire.Send) -> None:
    loader.enter_copy()
    recorder = Recorder(request, send)
    setattr(builtins, loader.ENTERED, recorder.record if request["record"] else recorder.note)
    if request["line"]:
        loader.hook_imports(request["line"])
    if request["record"]:
        _follow_imports(recorder)
    random.seed(0)
    with profiler.profiling(send) if request.get("profile") else contextlib.nullcontext():
        started = pins.wall()
        try:
            _KINDS[request["kind"]](request, send, recorder)
        except SystemExit as error:
            if error.code not in (None, 0):
                send(_failure(error))
        except BaseException as error:
            send(_failure(error))
        send({"elapsed": pins.wall() - started})


def _follow_imports(recorder: Recorder) -> None:
    source_loader: Any = importlib.machinery.SourceFileLoader
    execute = source_loader.exec_module
    wanted = loader.in_copy(loader.setup["path"])

    def exec_module(self: Any, module: types.ModuleType) -> None:
        execute(self, module)
        if self.path == wanted:
            recorder.follow(module)

    source_loader.exec_module = exec_module


def _tests(request: wire.Request, send: wire.Send, recorder: Recorder) -> None:
    from . import suites

    reporter = suites.Reporter(request, send, recorder)
    if os.path.exists("manage.py") and not importlib.util.find_spec("pytest_django"):
        with contextlib.suppress(Exception):
            loader.set_up_django()
    if importlib.util.find_spec("pytest"):
        suites.run_pytest(reporter)
    else:
        suites.run_unittest(reporter)


def _doctests(request: wire.Request, send: wire.Send, recorder: Recorder) -> None:
    from . import suites

    module = loader.import_target(request["modules"])
    suites.run_doctests(suites.Reporter(request, send, recorder), module)


def _code(request: wire.Request, send: wire.Send, recorder: Recorder) -> None:
    scope = dict(vars(loader.import_target(request["modules"])), __name__="__main__")
    try:
        expression = compile(request["code"], "<call>", "eval")
    except SyntaxError:
        exec(compile(request["code"], "<inputs>", "exec"), scope)
    else:
        next(lazy.steps_of(lazy.awaited(eval(expression, scope))) or iter(()), None)


def _workload(request: wire.Request, send: wire.Send, recorder: Recorder) -> None:
    argv = request["argv"]
    if argv[0] == "-m":
        sys.argv = argv[1:]
        runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
        return
    script = os.path.normpath(loader.in_copy(argv[0]))
    sys.argv = argv
    sys.path.insert(0, os.path.dirname(script))
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = script
    # Through the loader, so that a target in the script itself is recorded too.
    exec(
        importlib.machinery.SourceFileLoader("__main__", script).get_code("__main__") or "",
        vars(main),
    )


_KINDS = {"tests": _tests, "doctests": _doctests, "code": _code, "workload": _workload}
