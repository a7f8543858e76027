"""Takes one timing sample of one version."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import marshal
import os
import resource
import sys
from typing import Any

from . import lazy, loader, pins, sites, wire
from .build import Builder, arrange
from .encode import Encoder, TooLarge
from .files import Journal
from .ground import ground
from .observe import limit_resources, peak_memory
from .versions import Version
from .watch import Watch

WARM_UP = 0.010  # a first pass shorter than this mostly measures the fork's page faults
REPEAT_FOR = 0.003
# Preparing a pass cools the processor's caches, which would triple the cost of a lone tiny call.
SHORTEST_PASS, MAX_COPIES = 150e-6, 16
_FINISHED = frozenset({int, float, bool, str, bytes, list, tuple, dict, set, type(None)})
_getrusage = resource.getrusage


class Passes:
    """Runs the calls again and again, with nothing carried over from one pass to the next."""

    def __init__(self, request: wire.Request) -> None:
        self.request = request
        self.version = Version(request, ground().original)
        self.results: list[Any] = []
        self.known: dict[int, str] = {}
        # Unpacked anew for each pass, since even a string remembers its hash.
        self._recipes = marshal.dumps(request["calls"], 2)
        self._journal = Journal() if request["writes"] else None
        self._watch = ground().watch
        sys.stdout = sys.stderr = open(os.devnull, "w", errors="replace")  # noqa: SIM115
        pins.really_sleep = True
        limit_resources()
        wire.limit_cpu(request["budget"])
        self.version.run_imports()

    def prepare(self, copies: int = 1) -> float:
        """Make fresh definitions and inputs. Returns what the definitions cost."""
        self.results = []
        sites.rewind()
        self._watch.restore()
        started = pins.cpu()
        self.version.install()
        spent = pins.cpu() - started
        pins.reset(0)
        self._calls = []
        for call in (each for _ in range(copies) for each in marshal.loads(self._recipes)):
            builder = Builder()
            self._calls.append(arrange(self.version.original.parameters, builder.arguments(call)))
            self.known.update(builder.named)
        return spent

    def run(self) -> float:
        entry, calls, keep = self.version.entry(), self._calls, self.results.append
        finished, wall, cpu = _FINISHED, pins.wall, pins.cpu
        if self._journal:
            self._journal.active = True
        waits = _getrusage(resource.RUSAGE_SELF).ru_nvcsw
        cpu_start = cpu()
        wall_start = wall()
        for args, kwargs in calls:
            try:
                result = entry(*args, **kwargs)
                keep(result if type(result) in finished else self._finish(result))
            except Exception as error:
                keep(type(error))
        elapsed = wall() - wall_start
        used = cpu() - cpu_start
        blocked = _getrusage(resource.RUSAGE_SELF).ru_nvcsw != waits
        if self._journal:
            self._journal.active = False
            self._journal.undo()
        # Processor time leaves out other programs' turns, but would hide a sleep.
        return elapsed if blocked else min(elapsed, used)

    def _finish(self, result: Any) -> Any:
        cls = type(result)
        if cls not in _lazy_types:
            _lazy_types[cls] = any(hasattr(cls, m) for m in ("__next__", "__anext__", "__await__"))
        if not _lazy_types[cls]:
            return result
        result = lazy.awaited(result)
        steps = lazy.steps_of(result)
        return result if steps is None else list(itertools.islice(steps, self.request["yields"]))

    def digest(self) -> str:
        view = Encoder(self.known)
        view.drain = True
        try:
            whole = [view.encode(self.results[-len(self.request["calls"]) :]), view.appendix()]
        except TooLarge:
            return ""
        return hashlib.sha256(wire.dumps(whole).encode()).hexdigest()


_lazy_types: dict[type, bool] = {}


def time_calls(request: wire.Request, send: wire.Send) -> None:
    if request["core"] is not None:
        with contextlib.suppress(AttributeError, OSError):
            cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, {cores[request["core"] % len(cores)]})
    passes = Passes(request)
    floor = peak_memory()
    setup = passes.prepare()
    costs = [passes.run()]
    memory = peak_memory() - floor
    digest = passes.digest() if request["drifts"] else None
    if costs[0] < WARM_UP and not request["once"]:
        copies = 1
        if request["stateless"]:
            started = pins.cpu()
            defining = passes.prepare()
            affordable = WARM_UP / max(pins.cpu() - started - defining, 1e-7)
            copies = max(
                1, int(min(MAX_COPIES, affordable, SHORTEST_PASS / max(passes.run(), 1e-7)))
            )
        costs.clear()
        deadline = pins.wall() + REPEAT_FOR
        while not costs or pins.wall() < deadline:
            passes.prepare(copies)
            costs.append(passes.run() / copies)
    cost = sorted(costs)[len(costs) // 2]
    send({"cost": cost, "setup": setup, "memory": memory, "digest": digest or passes.digest()})


def carries(request: wire.Request, send: wire.Send) -> None:
    """Whether a pass leaves any state, and whether some survives even a reset.

    That shows as a second pass doing less work than the first.
    """
    passes = Passes(request)
    version, namespace = passes.version, vars(loader.module)
    counts: list[int] = []

    def trace(frame: Any, event: str, arg: Any) -> Any:
        if not loader.in_project(frame.f_code.co_filename):
            return None
        counts[-1] += 1
        return trace

    for _ in range(2):
        passes.prepare()
        before = set(namespace)
        added = [namespace.get(name) for name in version.bound]
        watch = Watch(before, version.entry(), version.original.function, *filter(callable, added))
        counts.append(0)
        sys.settrace(trace)
        passes.run()
        sys.settrace(None)
    untouched = watch.is_untouched() and before == set(namespace)
    stateless = untouched and counts[0] == counts[1] and not version.may_hide_state()
    send({"carries": counts[1] < 0.9 * counts[0], "stateless": stateless})
