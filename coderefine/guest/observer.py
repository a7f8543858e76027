"""Runs inputs, and reports all that a caller could see after each step."""

from __future__ import annotations

import contextlib
import dis
import gc
import os
import sys
import types
from collections.abc import Iterable
from functools import partial
from typing import Any

from ..wire import codec, observation
from ..wire.messages import Observe
from ..wire.observation import BlindSpot, Fact, Input, Moment, Observation, Raised, Read, Survey
from ..wire.values import Node, record
from . import (
    assertions,
    assumptions,
    forks,
    masks,
    names,
    operands,
    pins,
    probes,
    project,
    sites,
    steps,
)
from .builder import Builder, preload
from .effects import files, variables
from .effects.effect import notes
from .effects.kinds import BY_KIND, EFFECTS
from .encoder import MAX_NODES, Encoder, TooLarge
from .steps import Scope
from .values import arrays
from .values import kind_of as kind_of_value
from .values.kind import Unbuildable, per_class
from .watch import Watch

# Past either, a moment shows only the variables that its step names; the ending shows them all.
FEW_VARIABLES, FEW_NODES = 8, 30_000
OWN_SECONDS = 10  # of processor time, for our own work around a step
MAX_GROWTH = 10 << 20
MAX_EDITS, MAX_GIVEN_NODES = 300, 3000
_RAISE = dis.opmap["RAISE_VARARGS"]
_CLASS_SET_UPS = ("setUpClass", "setup_class", "__call__", "run", "pytestmark")
_NOT_DATA = (types.ModuleType, type)


def observe(request: Observe, send: forks.Send) -> None:
    sites.at(request.site, request.home, lambda scope: _Observer(scope, request, send).serve())


def prepare(request: Observe) -> None:
    preload(request.inputs)
    if any("await " in text for text in request.inputs) and "asyncio" not in sys.modules:
        import asyncio  # noqa: F401 - or it would use up the first step's time
    watcher: Any = BY_KIND[variables.Globals.kind]
    for cls in watcher.prepare():
        with contextlib.suppress(Exception):
            kind_of_value(cls)


def kind_of(request: Observe) -> object:
    return request.home, request.site, len(sys.modules)


class _Observer:
    """Stays as it began, and runs the inputs in further forks."""

    def __init__(self, scope: Scope, request: Observe, send: forks.Send) -> None:
        self._scope, self._request, self._send = scope, request, send
        # A scenario may change its fixtures, and then it cannot share a process.
        named = [x for x in scope.held if x != "request" or any(x in y for y in request.inputs)]
        self._is_held = any(_holds_state(scope.held[name]) for name in named)
        # A test's own module is not compared, but it must be put back.
        home = sys.modules.get(scope.names.get("__name__", "")) if request.site else None
        self._test_state = Watch([home] if home and len(request.inputs) > 1 else [])
        # Fixtures must be torn down, and a database's server put back.
        self._may_stay = request.site is None and not forks.before_fork
        self._globals: Any = BY_KIND[variables.Globals.kind]
        self._files: Any = BY_KIND[files.Files.kind]
        self._idle: forks.Fork | None = None

    def serve(self) -> None:
        gc.set_threshold(50_000)  # views are many small objects, and never garbage
        for effect in EFFECTS:
            effect.open()
        self._answer(self._request)
        while self._may_stay and (request := forks.next_request()):
            project.empty_temporary_folder()
            self._answer(request)

    def _answer(self, request: Observe) -> None:
        inputs, is_alone = request.inputs, request.alone or self._is_held
        if is_alone:
            self._warm_up(inputs)
        gc.freeze()
        # The host asks again for those that are left.
        while inputs and (request.alone or not forks.has_said_much()):
            if self._idle and not is_alone:
                fork, self._idle = self._idle, None
                fork.pass_on()
            else:
                fork = forks.Fork(partial(self._work, inputs, is_alone=is_alone))
            status = fork.wait(5 + 10 * request.seconds)
            if status == forks.STAYING:
                self._idle = fork
                return
            if status != forks.DONE or not fork.pieces:
                self._files.rescue()
                is_hung = status == forks.HUNG
                self._send(Observation(stopped=observation.HUNG if is_hung else observation.DIED))
                return
            inputs = inputs[fork.pieces :]

    def _warm_up(self, texts: tuple[str, ...]) -> None:
        """Once here, instead of in each fork."""
        inputs: list[Input] = [codec.decode(text, trusted=True) for text in texts[:200]]
        for text in {text for each in inputs for text in each.steps}:
            with contextlib.suppress(SyntaxError):
                steps.compiled(text)
        if any(each.thorough for each in inputs):
            self._globals.start(thorough=True)

    def _work(self, inputs: tuple[str, ...], *, is_alone: bool) -> None:
        steps.limit_resources()
        floor = steps.peak_memory()
        while inputs:
            for text in inputs:
                given: Input = codec.decode(text, trusted=True)
                run = _Run(self._scope, given)
                seen = run.observe()
                is_fit = run.undo() and self._test_state.restore() and not _may_linger(given)
                self._send(seen)
                forks.count_piece()
                if is_alone or not is_fit or forks.has_said_much():
                    return
            # What is not watched is not undone, and a high peak of memory would hide the next.
            is_fresh = self._globals.is_all_watched and steps.peak_memory() < floor + MAX_GROWTH
            request = forks.next_request() if self._may_stay and is_fresh else None
            inputs = request.inputs if request else ()


def _holds_state(fixture: Any) -> bool:
    if isinstance(fixture, (str, bytes, int, float, type(None), os.PathLike)):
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
    """Whether it may leave a library patched, which no effect undoes."""
    return any("patch" in text for text in given.steps)


def raised_on_purpose(error: BaseException) -> bool:
    """Whether a `raise` or `assert` in the project, or in a step, raised it."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if not trace:
        return False
    code = trace.tb_frame.f_code
    is_ours = project.in_project(code.co_filename) or code.co_filename == project.STEP
    is_raised = is_ours and code.co_code[trace.tb_lasti] == _RAISE
    return is_raised or error.args == ("a fault",)


def _message(error: BaseException) -> str:
    try:
        return masks.masked(str(error))[:10_000]
    except Exception:
        return "<unprintable>"


def _raised(error: BaseException) -> Raised:
    if assertions.operands(error):  # which say more than its message does
        return Raised(names.label(type(error)), "", "", True)
    cause = error.__cause__
    told = f"{type(cause).__name__}: {_message(cause)}" if cause else ""
    cls = type(error)
    return Raised(names.label(cls), _message(error), told, raised_on_purpose(error), _bases(cls))


@per_class
def _bases(cls: type) -> str:
    inherited = (x.__name__ for x in cls.__mro__ if not project.is_project_class(x))
    telling = sorted({*inherited} - {"BaseException", "object"})
    return ", ".join(telling) if project.is_project_class(cls) else ""


class _Run:
    def __init__(self, scope: Scope, given: Input) -> None:
        self._given, self._start, self._scope = given, scope.names, scope.fresh()
        self._held = [name for name in scope.held if name != "request"]
        self._names: dict[str, None] = dict.fromkeys(given.data.names)
        self._known: dict[int, str] = {}
        self._reached: set[int] = set()
        self._reads: list[Read] = []
        self._seconds = self._waited = 0.0
        self._encoder, self._shown = Encoder({}), 0
        self._is_large = False

    def observe(self) -> Observation:
        floor, given = steps.peak_memory(), self._given
        plain = self._plain_surroundings() if given.survey else None
        forks.limit_cpu(given.seconds + OWN_SECONDS)
        self._begin()
        started = pins.cpu()
        if problem := self._build():
            return Observation(stopped=observation.UNBUILT, detail=problem)
        built, builds_changed = pins.cpu() - started, self._take_reached()
        moments: list[Moment] = []
        ending: list[Any] = []
        try:
            for text in given.steps:
                moments.append(self._step(text))
                notes.queries *= any(each.touched for each in moments)  # not those of the set-up
                self._reads += [Read(len(moments) - 1, each) for each in notes.reads]
                notes.reads.clear()
            survey = self._survey(plain) if given.survey else None
            hidden = self._end(ending)
        except assumptions.Broken as broken:
            return Observation(tuple(moments), stopped=broken.why, detail=broken.detail)
        return Observation(
            moments=tuple(moments),
            ending=tuple(ending),
            hidden=tuple(hidden),
            reached=tuple(self._reached),
            seconds=self._seconds,
            building_seconds=built,
            waited=self._waited,
            builds_changed=builds_changed,
            grew=steps.peak_memory() - floor,
            queries=notes.queries,
            reads=tuple(dict.fromkeys(self._reads)),
            stopped=observation.DENIED if notes.denied else "",
            detail=masks.masked(next(iter(notes.denied), "")),
            survey=survey,
            approaches=tuple(operands.approaches.values()),
        )

    def undo(self) -> bool:
        forks.limit_cpu(OWN_SECONDS)
        return all([effect.undo() for effect in EFFECTS])  # noqa: C419 - each must run

    def _begin(self) -> None:
        notes.clear()
        notes.variables = self._variables
        probes.reached.clear()
        operands.start(survey=self._given.survey)
        assumptions.listen()
        arrays.given.clear()
        pins.reset(self._given.seed)
        for effect in EFFECTS:
            effect.start(thorough=self._given.thorough)
        watcher: Any = BY_KIND[variables.Globals.kind]
        self._known = watcher.watch_now.known

    def _build(self) -> str:
        builder = Builder(watched=True)
        notes.is_active = True
        try:
            self._scope.update(builder.variables(self._given.data))
        except (Exception, assumptions.Broken) as error:
            return f"{type(error).__name__}: {_message(error)}"
        finally:
            notes.is_active = False
        if builder.named:
            self._known = {**self._known, **builder.named}
        return ""

    def _take_reached(self) -> bool:
        """Returns whether changed code ran."""
        is_touched = not probes.touching.isdisjoint(probes.reached)
        self._reached |= probes.reached
        probes.reached.clear()
        return is_touched

    def _step(self, text: str) -> Moment:
        error: BaseException | None = None
        try:
            step = steps.compiled(text)
        except SyntaxError as caught:
            return Moment(_raised(caught), (), (), touched=False)
        pins.advance(pins.DAY * (not self._held))  # a test's steps follow each other at once
        forks.limit_cpu(self._given.seconds)
        notes.is_active = True
        started, began, pinned = pins.cpu(), pins.wall(), pins.now
        try:
            step.run(self._scope)
        except BaseException as caught:
            error = caught
        self._seconds += pins.cpu() - started
        self._waited += pins.now - pinned + (pins.wall() - began) * bool(notes.reads)
        notes.is_active = False
        forks.limit_cpu(self._given.seconds + OWN_SECONDS)
        assumptions.check()
        self._names.update((name, None) for name in step.code.co_names if self._is_variable(name))
        named = [name for name in self._names if name in step.names]
        is_small = len(self._names) <= FEW_VARIABLES and not self._is_large
        moment = self._moment(self._names if is_small else named, error)
        self._is_large |= self._encoder.room < MAX_NODES - FEW_NODES
        return moment

    def _is_variable(self, name: str) -> bool:
        value = self._scope.get(name, self)
        is_own = value is not self and (
            name in self._held or value is not self._start.get(name, self)
        )
        return is_own and not isinstance(value, _NOT_DATA) and name != "noted"

    def _variables(self) -> dict[str, Any]:
        wanted = (*self._names, *self._held)
        return {name: self._scope[name] for name in wanted if name in self._scope}

    def _moment(self, shown: Iterable[str], error: BaseException | None, items: int = 0) -> Moment:
        encoder = self._encoder = Encoder(self._known)
        encoder.items = items
        blind_spots: list[BlindSpot] = []

        def view(name: str, value: Any, of: Encoder) -> Any:
            try:
                return of.whole(value)
            except TooLarge:
                of.blind(observation.TOO_LARGE, name)
            except Exception:  # it fails when looked into
                return of.opaque(value)
            finally:
                blind_spots.extend(
                    each._replace(fact=name) for each in dict.fromkeys(of.blind_spots)
                )
                of.blind_spots.clear()

        wanted = [name for name in shown if name in self._scope and not name.startswith("_")]
        self._shown = len(wanted)
        notes.is_active = bool(items)  # using things up runs the project's code
        views = [(observation.VARIABLE, x, view(x, self._scope[x], encoder), "") for x in wanted]
        notes.is_active = False
        if error is not None and names.attributes(error):
            views.append((observation.ERROR, "", view("error", error, encoder), "error"))
        for name, value, place in assertions.operands(error):
            views.append((observation.ERROR, name, view("error", value, encoder), place))
        for effect in EFFECTS:
            for name, value, place in effect.changes():
                views.append((effect.kind, name, view(name, value, Encoder({})), place))
        blind_spots += notes.blind_spots
        notes.blind_spots.clear()
        # Only now, since a later view may have given an earlier one a label.
        facts = [Fact(kind, name, masks.text_of(each), place) for kind, name, each, place in views]
        raised = None if error is None else _raised(error)
        return Moment(raised, tuple(facts), tuple(blind_spots), self._take_reached())

    def _end(self, ending: list[Moment]) -> list[observation.Hidden]:
        everything = [name for name in self._names if not name.startswith("_")]
        if self._shown < len(everything):
            ending.append(self._moment(everything, None))
        hidden = self._encoder.hidden()
        hidden += [each for effect in EFFECTS for each in effect.hidden()]
        if self._encoder.is_unfinished:
            forks.limit_cpu(2 * self._given.seconds + 0.1)
            started = pins.cpu()
            ending.append(self._moment(everything, None, self._given.items))
            self._seconds += pins.cpu() - started
            assumptions.check()
        return hidden

    def _plain_surroundings(self) -> Node:
        """The data that the steps name, and that could as well be the input's own."""
        used: set[str] = set()
        for text in self._given.steps:
            try:
                used |= steps.compiled(text).names
            except SyntaxError:
                continue
        found = {}
        for name in sorted(used & self._scope.keys()):
            try:
                encoder = Encoder({}, recipe=True, limit=MAX_GIVEN_NODES)
                recipe = encoder.whole(self._scope[name])
            except (Unbuildable, TooLarge):
                continue
            if masks.SCRATCH not in masks.text_of(recipe):
                found[name] = recipe
        return record("data", None, found)

    def _survey(self, plain: Node | None) -> Survey:
        edits = [each for effect in EFFECTS for each in effect.edits()]
        compared = [each for found in operands.comparisons.values() for each in found]
        operands.surveying.clear()
        step = len(edits) // MAX_EDITS + 1
        watcher: Any = BY_KIND[variables.Globals.kind]
        entries = Node("list", None, watcher.entries())
        return Survey(plain, tuple(edits[::step]), tuple(compared), entries)
