"""Runs one input, and notes all that a caller could see after each step."""

from __future__ import annotations

import types
from collections.abc import Iterable
from typing import Any

from ..wire import observation
from ..wire.observation import BlindSpot, Fact, Input, Moment, Observation, Read, Survey
from ..wire.values import Node, record
from . import (
    assertions,
    assumptions,
    canned,
    errors,
    forks,
    loop,
    masks,
    operands,
    pins,
    probes,
    steps,
)
from .builder import Builder
from .effects.effect import notes
from .effects.kinds import EFFECTS, GLOBALS
from .encoder import MAX_NODES, Encoder, TooLarge
from .steps import Scope
from .values import arrays
from .values.kind import Unbuildable

# Past either, a moment shows only the variables that its step names; the ending shows them all.
FEW_VARIABLES, FEW_NODES = 8, 30_000
OWN_SECONDS = 10  # of processor time, for our own work around a step
MAX_EDITS, MAX_GIVEN_NODES = 300, 3000
_NOT_DATA = (types.ModuleType, type)


class Run:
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
        floor, given, began = steps.peak_memory(), self._given, pins.cpu()
        plain = self._plain_surroundings() if given.survey else None
        forks.limit_cpu(given.seconds + OWN_SECONDS)
        self._begin()
        started = pins.cpu()
        if problem := self._build():
            return Observation(stopped=observation.UNBUILT, detail=problem)
        built, builds_changed = pins.cpu() - started, self._take_reached()
        moments: list[Moment] = []
        ending: list[Moment] = []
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
            spent=pins.cpu() - began,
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
        # A generator that was left half used runs its `finally` now, and not in the next input.
        self._scope.clear()
        self._encoder = Encoder({})
        is_undone = all([effect.undo() for effect in EFFECTS])  # noqa: C419 - each must run
        return is_undone and not loop.unfinished()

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
        self._known = GLOBALS.watch_now.known

    def _build(self) -> str:
        builder = Builder(watched=True)
        notes.is_active = True
        try:
            self._scope.update(builder.variables(self._given.data))
        except (Exception, assumptions.Broken) as error:
            return f"{type(error).__name__}: {errors.message_of(error)}"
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
            return Moment(errors.raised(caught), (), (), touched=False)
        pins.advance(0 if self._held or self._given.is_hurried else pins.DAY)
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
        if error is not None:
            encoder.raised = error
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
        raised = None if error is None else errors.raised(error)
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
        """The data that the steps name, or that mocks hold. It could as well be the input's own."""
        used: set[str] = set()
        for text in self._given.steps:
            try:
                used |= steps.compiled(text).names
            except SyntaxError:
                continue
        found = {}
        named = {name: self._scope[name] for name in sorted(used & self._scope.keys())}
        answers = canned.places({name: self._scope[name] for name in self._held})
        for name, value in {**named, **answers}.items():
            try:
                recipe = Encoder({}, recipe=True, limit=MAX_GIVEN_NODES).whole(value)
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
        entries = Node("list", None, GLOBALS.entries())
        return Survey(plain, tuple(edits[::step]), tuple(compared), entries)
