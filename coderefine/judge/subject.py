"""The target as it lives in the sandbox: its workers, and calls to either version of it."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from coderefine.errors import InvalidCandidate
from coderefine.judge.crew import Crew
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe
from coderefine.judge.worker import Message, Reply, Worker
from coderefine.judge.workspace import Workspace
from coderefine.source.target import Target

SITES = 33  # as many as the guest has pipes for


class Skipped(Exception):
    """The target itself cannot be judged."""


@dataclass(frozen=True)
class Probe:
    path: str
    line: int
    kind: str  # block: starts a branch; line: a later statement; branch: within a line
    def_line: int


@dataclass(frozen=True)
class Version:
    target: Target
    plan: str  # opaque: made by the guest, for the guest
    probes: tuple[Probe, ...]


@dataclass(frozen=True, eq=False)
class Trial:
    """One input: a call and, with `history`, more calls after the caller has changed things."""

    call: Recipe
    origin: str  # recorded, made or scaled
    budget: float  # seconds of processor time for the original
    history: int | None = None
    then: Recipe = None
    salt: int = 0  # gives the same call another pinned moment and random seed

    @cached_property
    def call_key(self) -> str:
        return recipes.key(self.call)

    @cached_property
    def key(self) -> str:
        return self.call_key + recipes.key([self.history, self.then])

    @cached_property
    def is_live(self) -> bool:
        """Whether it uses objects that cannot be rebuilt, and that a call might change."""
        if '["live",[' not in self.key:
            return False
        parts = (*recipes.walk(self.call), *recipes.walk(self.then))
        return any(recipes.tag_of(each) == "live" and not each[1][2] for each in parts)

    @cached_property
    def size(self) -> int:
        return recipes.size_of(self.call)

    @cached_property
    def yields(self) -> int:
        """How many items to take from a lazy result, which may be endless."""
        numbers = [abs(value) for _, _, (value,) in self.call[2] if type(value) is int]
        return min(20_000, max(200, len(self.call_key), *numbers))


@dataclass
class Observation:
    steps: list[Recipe] = field(default_factory=list)
    reached: frozenset[int] = frozenset()
    seconds: float = 0.0
    stopped: str | None = None  # hung, died, flooded, forged, or a fault
    notes: Message = field(default_factory=dict)  # outside, denied, uncompared, spoils, built, grew

    def outcome(self, step: int = 0) -> Recipe:
        """The field that holds that step's result or error."""
        return next(each for each in self.steps[step][2] if each[1] in ("result", "raised"))

    @property
    def cost(self) -> float:
        """Seconds for a timed pass, which has to build the inputs anew."""
        built = self.notes.get("built")
        return self.seconds + (built if isinstance(built, float) else 0.0)

    @property
    def returned(self) -> bool:
        return bool(self.steps) and self.outcome()[1] == "result"


class Subject:
    def __init__(self, workspace: Workspace, target: Target) -> None:
        self.workspace, self.target = workspace, target
        self._crew = Crew(workspace, target)
        self.root = self._crew.root
        self.free_sites = list(range(1, SITES))
        self.modules: list[str] = self.root.paths["modules"]
        self.import_path: list[str] = []
        self.home = 0  # the site for calls that need no particular one
        self.bare = False  # whether calls bypass the decorators, which change the arguments
        self.rebound: list[str] = []  # globals that the module's functions assign to
        self._workers = [self.root]

    def close(self) -> None:
        self._crew.close()

    def _start_import(self, worker: Worker, parks: Sequence[int]) -> None:
        worker.start("load", patience=120, modules=self.modules, path=self.import_path, parks=parks)

    def import_module(self, *, stay: bool) -> str | None:
        """Import the target's module as the copy now has it. Returns what went wrong."""
        self._start_import(self.root, [0] if stay else [])
        reply = self.root.collect()
        if reply.first("loaded", bool):
            return None
        failure: str = reply.first("failure", str) or f"the import {reply.status}"
        return failure

    def workers(self, count: int) -> list[Worker]:
        """That many, each under its own hash seed; only one if the module needs a test's set-up."""
        while self.home == 0 and len(self._workers) < count:
            numbers = range(len(self._workers), min(count, len(self._workers) + 4))
            new = [self._crew.take(number) for number in numbers]
            self._workers += new
            for worker in new:
                self._start_import(worker, [0])
            for worker in new:
                worker.collect()
        return self._workers[:count]

    def twin(self) -> Worker:
        """A new worker under the root's hash seed."""
        worker = self._crew.take(0)
        self._start_import(worker, [0])
        worker.collect()
        return worker

    def site_of(self, call: Recipe) -> int:
        return self.home if call[1] is None else int(call[1])

    def version(self, target: Target, files: Mapping[str, str]) -> Version:
        reply = self.root.ask("plan", patience=120, files=files, line=target.def_line)
        if problem := reply.first("syntax", str):
            raise InvalidCandidate(f"The project's Python cannot compile the candidate: {problem}.")
        if reply.status != "done":
            raise RuntimeError(f"planning failed: {reply.fault or reply.status}")
        probes = tuple(Probe(*each) for each in reply.first("probes", list))
        return Version(target, reply.first("plan", str), probes)

    def ask(
        self, op: str, version: Version, site: int, worker: Worker | None = None, **request: Any
    ) -> Reply:
        worker = worker or self.root
        return worker.ask(op, site=site, plan=version.plan, bare=self.bare, **request)

    def observe(
        self,
        version: Version,
        trials: Sequence[Trial],
        *,
        limits: Sequence[tuple[float, int]] | None = None,
        after_hang: Callable[[Trial], Callable[[Trial], bool]] | None = None,
        worker: Worker | None = None,
        fresh: bool = False,
        probed: bool = True,
        scouting: bool = False,
    ) -> list[Observation]:
        """Run each trial. `limits` gives each one's seconds and steps. After a hang, `after_hang`
        says which trials are still worth running; with `limits` or `scouting`, none is."""
        found = [Observation(stopped="not run") for _ in trials]
        groups: dict[int, list[int]] = {}
        for at, trial in enumerate(trials):
            groups.setdefault(self.site_of(trial.call), []).append(at)
        assume = self.workspace.options.assume
        request = {"assume": assume, "rebound": self.rebound, "scouting": scouting}
        for site, waiting in groups.items():
            while waiting:
                items = [_item(trials[at], limits and limits[at]) for at in waiting]
                patience = 5 + 10 * max(item["budget"] for item in items)
                reply = self.ask(
                    "observe", version, site, worker,
                    patience=patience, inputs=items, fresh=fresh, probed=probed, **request,
                )  # fmt: skip
                for at, message in zip(waiting, reply.messages, strict=False):
                    found[at] = _observation(message)
                waiting = waiting[len(reply.messages) :]
                if waiting and not (reply.messages and reply.status == "done"):
                    at, *waiting = waiting
                    found[at] = Observation(stopped=reply.fault or reply.status)
                    if limits or scouting:
                        return found
                    if after_hang:
                        worthwhile = after_hang(trials[at])
                        waiting = [each for each in waiting if worthwhile(trials[each])]
        return found


def _item(trial: Trial, limit: Any) -> Message:
    budget, steps = limit or (trial.budget, 9)
    return {
        "call": trial.call,
        "then": trial.then,
        "history": trial.history,
        "live": trial.is_live,
        "seed": zlib.crc32(trial.call_key.encode(), trial.salt) >> 1,
        "yields": trial.yields,
        "budget": budget,
        "steps": steps,
    }


def _observation(message: Message) -> Observation:
    steps, reached, seconds = (message.pop(key, None) for key in ("steps", "reached", "seconds"))
    if not (isinstance(steps, list) and isinstance(reached, list) and isinstance(seconds, float)):
        return Observation(stopped="forged")
    if not all(map(_is_step, steps)) or not all(type(each) is int for each in reached):
        return Observation(stopped="forged")
    return Observation(steps, frozenset(reached), seconds, notes=message)


def _is_step(step: Recipe) -> bool:
    """Its outline only. The rest is checked if it is ever looked into."""
    try:
        outcomes = [each for each in step[2] if each[1] in ("result", "raised")]
        ((_, kind, (value,)),) = outcomes
        is_error = kind == "raised" and list(map(type, value[1])) == [str, bool]
        return isinstance(step[1], str) and (kind == "result" or (is_error and len(value[2]) == 3))
    except (TypeError, ValueError, LookupError):
        return False
