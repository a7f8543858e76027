"""Serves requests to observe inputs, in forks that are used again while they stay clean."""

from __future__ import annotations

import contextlib
import gc
import os
import re
import sys
from functools import partial
from typing import Any

from ..wire import codec, observation
from ..wire.digests import digested
from ..wire.messages import CLASS_SET_UPS, Observe
from ..wire.observation import Input, Observation
from . import forks, late_imports, names, project, set_up, sites, steps
from .builder import preload
from .effects.kinds import EFFECTS, FILES, GLOBALS
from .run import Run
from .steps import Scope
from .values import kind_of as kind_of_value
from .watch import Watch

MAX_GROWTH = 10 << 20
_MAX_WARMED = 200  # inputs whose steps are compiled ahead of their forks
# Fixtures that only a step which names them can change. Steps that await have a loop of their own.
_INERT = re.compile(
    r"request|tmp_path_factory|django_db_blocker|event_loop(_policy)?|_\w+_(event_loop|scoped_runner)"
)
_STEERING = re.compile(r"\bcap(log|sys|fd)\w*\b(?!\.(readouterr|messages|record|text))")
_CLASS_SET_UPS = (*CLASS_SET_UPS, "__call__", "run", "pytestmark")


def observe(request: Observe, send: forks.Send) -> None:
    sites.at(request.site, request.home, lambda scope: _Observer(scope, request, send).serve())


def prepare(request: Observe) -> None:
    preload(request.inputs)
    if any("await " in text for text in request.inputs) and "asyncio" not in sys.modules:
        import asyncio  # noqa: F401 - or it would use up the first step's time
    for cls in GLOBALS.prepare():
        with contextlib.suppress(Exception):
            kind_of_value(cls)


def kind_of(request: Observe) -> object:
    return request.home, request.site, request.alone, len(sys.modules)


class _Observer:
    """Stays as it began, and runs the inputs in further forks."""

    def __init__(self, scope: Scope, request: Observe, send: forks.Send) -> None:
        self._scope, self._request, self._send = scope, request, send
        self._stateful = [name for name, each in scope.held.items() if _holds_state(each)]
        # A test's own module is not compared, but it must be put back.
        home = sys.modules.get(scope.names.get("__name__", "")) if request.site else None
        self._test_state = Watch([home] if home and not request.alone else [])
        self._may_stay = scope.may_wait and not forks.before_fork  # a server must be put back
        self._idle: forks.Fork | None = None

    def serve(self) -> None:
        gc.set_threshold(50_000)  # views are many small objects, and never garbage
        for effect in EFFECTS:
            effect.open()
        self._answer(self._request)
        while self._may_stay and (request := forks.next_request()):
            project.empty_temporary_folder()
            set_up.renew(self._scope.held)
            self._answer(request)

    def _answer(self, request: Observe) -> None:
        inputs, is_alone = request.inputs, request.alone or self._is_held(request)
        if is_alone:
            self._warm_up(inputs)
        gc.freeze()
        # The host asks again for those that are left.
        while inputs and (request.alone or not forks.has_said_much()):
            if self._idle and not is_alone:
                fork, self._idle = self._idle, None
                fork.pass_on()
            else:
                # One that is to confirm a difference starts as a user's process would.
                if not request.alone and late_imports.preload():
                    project.source_modules()
                    gc.freeze()
                fork = forks.Fork(partial(self._work, inputs, is_alone=is_alone))
            status = fork.wait(5 + 10 * request.seconds)
            if status == forks.STAYING:
                self._idle = fork
                return
            if status != forks.DONE or not fork.pieces:
                FILES.rescue()
                is_hung = status == forks.HUNG
                self._send(Observation(stopped=observation.HUNG if is_hung else observation.DIED))
                return
            inputs = inputs[fork.pieces :]

    def _is_held(self, request: Observe) -> bool:
        """A scenario may change its fixtures, and then it cannot share a process."""
        return any(
            not _INERT.fullmatch(name) or any(name in text for text in request.inputs)
            for name in self._stateful
        )

    def _warm_up(self, texts: tuple[str, ...]) -> None:
        """Once here, instead of in each fork."""
        inputs: list[Input] = [codec.decode(text, trusted=True) for text in texts[:_MAX_WARMED]]
        for text in {text for each in inputs for text in each.steps}:
            with contextlib.suppress(SyntaxError):
                steps.compiled(text)
        if any(each.thorough for each in inputs):
            GLOBALS.start(thorough=True)

    def _work(self, inputs: tuple[str, ...], *, is_alone: bool) -> None:
        steps.limit_resources()
        floor = steps.peak_memory()
        own = getattr(self._scope.held.get("self"), "__dict__", {})  # a set-up's steps fill it
        at_first = dict(own)
        while inputs:
            for text in inputs:
                given: Input = codec.decode(text, trusted=True)
                run, loaded = Run(self._scope, given), len(sys.modules)
                seen = run.observe()
                late_imports.note(loaded)
                own.clear()
                own.update(at_first)
                is_fit = run.undo() and self._test_state.restore() and not _may_linger(given)
                self._send(digested(seen) if given.is_digested else seen)
                forks.count_piece()
                if is_alone or not is_fit or forks.has_said_much():
                    return
            # What is not watched is not undone, and a high peak of memory would hide the next.
            is_fresh = GLOBALS.is_all_watched and steps.peak_memory() < floor + MAX_GROWTH
            request = forks.next_request() if self._may_stay and is_fresh else None
            inputs = request.inputs if request else ()


def _holds_state(fixture: Any) -> bool:
    if isinstance(fixture, (str, bytes, int, float, type(None), os.PathLike)):
        return False
    if type(fixture).__name__ == "MonkeyPatch":  # some plug-ins ask for one, and leave it unused
        return any(vars(fixture).values())
    if type(fixture).__name__ in ("CaptureFixture", "LogCaptureFixture"):  # our effects come first
        return False
    own = [
        x for x in type(fixture).__mro__ if not x.__module__.startswith(("unittest", "builtins"))
    ]
    if isinstance(fixture, getattr(sys.modules.get("unittest"), "TestCase", ())):
        has_data = any(not name.startswith(("_", "test")) for name in vars(fixture))
    else:
        is_test = any(name.startswith("test") for cls in own for name in vars(cls))
        has_data = not is_test or bool(names.attributes(fixture))
    return has_data or any(name in vars(cls) for cls in own for name in _CLASS_SET_UPS)


def _may_linger(given: Input) -> bool:
    """Whether it may leave a library patched, or the capturing changed, which no effect undoes."""
    return any("patch" in text or _STEERING.search(text) for text in given.steps)
