"""Takes one timing sample of some inputs, and finds which lines the time goes to."""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import resource
import sys
import types
from typing import Any, Callable

from ..wire import codec
from ..wire.digests import digest
from ..wire.messages import Heat, LookForState, Sample, State, Time, Trace
from ..wire.observation import Input
from . import forks, masks, pins, project, sites, steps
from .builder import FreshBuilder, preload
from .effects.effect import notes
from .effects.kinds import BY_KIND, DATABASES
from .encoder import Encoder, TooLarge
from .steps import Scope
from .values import iterators
from .watch import Watch

# A first pass shorter than this may mostly measure the fork's page faults, as with pandas.
COLD_PASS = 0.010
# A longer one is repeated too, up to a point, if its faults may have cost over a twentieth of it.
FAULT_SECONDS, FAULTS_SHARE, NEVER_COLD = 5e-6, 0.05, 0.5
BUILDING = 0.010  # seconds that making the copies for one pass may take
# Preparing a pass cools the processor's caches, which would triple the cost of a lone tiny call.
SHORTEST_PASS, MAX_COPIES = 150e-6, 16
LONE_PASS = 0.003  # a first pass as long as this is no tiny call, however cold
SAMPLES_A_FORK = 4  # of short passes, for which a new process costs more than the sample
IDLE_WAITS = 3  # a whole program yields the processor so often without waiting for anything
TRACED_EVENTS = 150_000
LONG_PASS_EVENTS = 400_000  # lines, which take about 10 ms
LESS_WORK = 0.9
_getrusage = resource.getrusage
_watches: list[Watch] = []


def prepare(request: Time | LookForState | Trace) -> None:
    timing = request if isinstance(request, Time) else request.timing
    preload(timing.inputs)
    if not _watches and timing.site is None:
        _watches.append(_new_watch())
    if any("await " in text for text in timing.inputs):
        import asyncio  # noqa: F401 - or it would be timed


def kind_of(request: Time | LookForState | Trace) -> object:
    return request._replace(is_checked=False, repeat_for=0) if isinstance(request, Time) else None


def _new_watch() -> Watch:
    changed = {project.in_copy(path) for path in project.setup.changed}
    return Watch(each for each in project.source_modules() if project.file_of(each) in changed)


def pin_to_core(core: int | None) -> None:
    with contextlib.suppress(AttributeError, OSError):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores if core is None else {cores[core % len(cores)]})


class Passes:
    """Runs the inputs again and again, with nothing carried over from one pass to the next."""

    def __init__(self, request: Time, scope: Scope) -> None:
        self._request, self._scope = request, scope
        self.watch = next(iter(_watches)) if request.site is None else _new_watch()
        self.is_fit = True  # for another pass
        self._ready: list[tuple[list[Callable[[dict[str, Any]], None]], dict[str, Any]]] = []
        self._inputs: list[Input] = [codec.decode(x, trusted=True) for x in request.inputs]
        self.budget = max(each.seconds for each in self._inputs)
        self._known: dict[int, str] = {}
        self._effects = [BY_KIND[kind] for kind in ("files", *DATABASES)]
        sys.stdout = sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: SIM115
        pins.really_wait = True
        steps.limit_resources()
        for effect in self._effects:
            effect.open()
            effect.start(thorough=False)

    def prepare(self, copies: int = 1) -> None:
        self.watch.restore()
        pins.reset(0)
        notes.is_active = True
        pairs = list(zip(self._inputs, self._request.untimed)) * copies
        self._ready = [self._prepared(given, count) for given, count in pairs]

    def _prepared(self, given: Input, untimed: int) -> Any:
        def build(scope: dict[str, Any]) -> None:
            builder = FreshBuilder()
            scope.update(builder.variables(given.data))
            self._known.update(builder.named)

        work = [build, *(steps.compiled(text).run for text in given.steps)]
        scope = self._scope.fresh()
        scope.update(noted=lambda function: function, _use_up=_use_up)
        for each in work[: untimed + 1]:
            with contextlib.suppress(Exception):
                each(scope)
        return work[untimed + 1 :], scope

    def run(self) -> float:
        wall, cpu = pins.wall, pins.cpu
        waits = _getrusage(resource.RUSAGE_SELF).ru_nvcsw
        cpu_start, wall_start = cpu(), wall()
        for work, scope in self._ready:
            for each in work:
                try:
                    each(scope)
                except Exception as error:
                    scope["error"] = type(error)
        elapsed, used = wall() - wall_start, cpu() - cpu_start
        has_waited = _getrusage(resource.RUSAGE_SELF).ru_nvcsw != waits
        has_waited |= bool(project.setup.postgres_port)  # a server's turn may pre-empt ours
        notes.is_active = False
        self.is_fit = all([effect.undo() for effect in self._effects])  # noqa: C419 - each must run
        # Processor time leaves out other programs' turns, but would hide a sleep.
        return elapsed if has_waited else min(elapsed, used)

    def digest(self) -> str:
        scopes = [scope for _, scope in self._ready[-len(self._request.inputs) :]]
        results = [[scope.get(name) for name in ("result", "rest", "error")] for scope in scopes]
        try:
            return digest(masks.text_of(Encoder(self._known).whole(results)))
        except TooLarge:
            return ""


def _use_up(lazy: Any, count: int) -> list[Any]:
    tag = iterators.tag_of(type(lazy))
    items = lazy if tag in (None, iterators.LAZY) else iterators.items_of(tag, lazy)
    return list(itertools.islice(items, count))


def _with_passes(request: Time, work: Callable[[Passes], None]) -> None:
    def at_site(scope: Scope) -> None:
        passes = Passes(request, scope)
        forks.limit_cpu(passes.budget)
        gc.freeze()
        work(passes)
        forks.limit_cpu(0)

    sites.at(request.site, request.home, at_site)


def take_sample(request: Time, send: forks.Send) -> None:
    def sample(passes: Passes) -> None:
        pin_to_core(request.core)
        floor = steps.peak_memory()
        passes.prepare()
        faults = _getrusage(resource.RUSAGE_SELF).ru_minflt
        seconds = passes.run()
        faults = _getrusage(resource.RUSAGE_SELF).ru_minflt - faults
        memory = steps.peak_memory() - floor
        if request.once or not passes.is_fit:
            digest = passes.digest() if request.is_checked else ""
            send(Sample(seconds, memory, digest, is_spent=not passes.is_fit))
            return
        copies = _copies(passes) if request.stateless and seconds < LONE_PASS else 1
        asked: Any = request
        for left in reversed(range(SAMPLES_A_FORK)):
            if asked is not request or _is_cold(seconds, faults):
                seconds = _median_of_passes(passes, copies, asked.repeat_for)
            send(Sample(seconds, memory, passes.digest() if asked.is_checked else ""))
            may_stay = left and request.stateless and passes.is_fit and not forks.before_fork
            if not (asked := may_stay and forks.next_request()):
                return

    _with_passes(request, sample)


def _is_cold(seconds: float, faults: int) -> bool:
    is_faulty = faults * FAULT_SECONDS > FAULTS_SHARE * seconds
    return seconds < COLD_PASS or (is_faulty and seconds < NEVER_COLD)


def _copies(passes: Passes) -> int:
    started = pins.cpu()
    passes.prepare()
    affordable = BUILDING / max(pins.cpu() - started, 1e-7)
    return max(1, int(min(MAX_COPIES, affordable, SHORTEST_PASS / max(passes.run(), 1e-7))))


def _median_of_passes(passes: Passes, copies: int, repeat_for: float) -> float:
    costs: list[float] = []
    deadline = pins.wall() + repeat_for
    while not costs or pins.wall() < deadline:
        passes.prepare(copies)
        costs.append(passes.run() / copies)
    return sorted(costs)[len(costs) // 2]


def look_for_state(request: LookForState, send: forks.Send) -> None:
    def events_of_a_pass(passes: Passes) -> int:
        count = 0

        def line(frame: types.FrameType, event: str, arg: Any) -> Any:
            nonlocal count
            count += 1
            if count > LONG_PASS_EVENTS:
                sys.settrace(None)
            return line

        def call(frame: types.FrameType, event: str, arg: Any) -> Any:
            return line(frame, event, arg) if project.in_project(frame.f_code.co_filename) else None

        passes.prepare()
        sys.settrace(call)
        passes.run()
        sys.settrace(None)
        return count

    def look(passes: Passes) -> None:
        first = events_of_a_pass(passes)
        if first > LONG_PASS_EVENTS:
            send(State(is_left=False, survives=False, is_long=True))
            return
        second = events_of_a_pass(passes)
        is_left = bool(passes.watch.changed()) or first != second
        send(State(is_left, survives=second < LESS_WORK * first or not passes.watch.restore()))

    _with_passes(request.timing, look)


def trace_lines(request: Trace, send: forks.Send) -> None:
    def traced(passes: Passes) -> None:
        tracer = _LineTracer(request)
        passes.prepare()
        sys.settrace(tracer.trace)
        passes.run()
        sys.settrace(None)
        for line, hits in tracer.hits.items():
            send(Heat(line, hits, tracer.seconds.get(line, 0.0)))

    _with_passes(request.timing, traced)


class _LineTracer:
    def __init__(self, request: Trace) -> None:
        self._file = project.in_copy(request.path)
        self._lines = range(request.first_line, request.last_line + 1)
        self.hits: dict[int, int] = {}
        self.seconds: dict[int, float] = {}
        self._line, self._outer = 0, list[int]()  # the current line of each frame
        self._since, self._events = 0.0, 0

    def trace(self, frame: Any, event: str, arg: Any) -> Any:
        now, code = pins.cpu(), frame.f_code
        if code.co_filename != self._file or code.co_firstlineno not in self._lines:
            return None
        self.seconds[self._line] = self.seconds.get(self._line, 0.0) + now - self._since
        if event == "call":
            self._outer.append(self._line)
            self._line = frame.f_lineno if code.co_name.startswith("<") else 0
        elif event == "return":
            self._line = self._outer.pop()
        elif event == "line":
            self._line = frame.f_lineno
            self.hits[self._line] = self.hits.get(self._line, 0) + 1
        self._events += 1
        if self._events > TRACED_EVENTS:
            sys.settrace(None)
        self._since = pins.cpu()
        return self.trace
