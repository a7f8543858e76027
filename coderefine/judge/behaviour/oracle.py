"""Runs inputs on a tree. What the original does with one says if it is in the domain."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from coderefine.errors import CoderefineError
from coderefine.guest.effects.output import Warnings
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.inputs.pace import Pace
from coderefine.judge.inputs.trials import EDITS, Origin, Role, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.trees import tree as trees
from coderefine.judge.trees.guests import DONE, Pending
from coderefine.judge.trees.tree import Tree
from coderefine.wire import codec, observation
from coderefine.wire.messages import Observe
from coderefine.wire.observation import Moment, Observation, Raised, Site

NOT_RUN = Observation(stopped=observation.NOT_RUN)

_EXHAUSTED = ("RecursionError", "OverflowError")  # the stack, and machine integers
_DUPLICATE = re.compile("UNIQUE constraint|violates unique constraint")
_NO_TABLE = re.compile(r"no such (table|column)|has no column|(relation|column) .* does not exist")
WRONG_TYPE = ("TypeError", "AttributeError", "NameError", "SyntaxError")
_ARITHMETIC = ("ZeroDivisionError", "DivisionByZero")
_NOT_FOUND = ("KeyError", "IndexError", "StopIteration", "RuntimeError", *_ARITHMETIC)

_OVERFLOW = re.compile(r"overflow encountered in (scalar (add|sub|mul|neg)|\w*(int|long)_scalars)")


class Limit(NamedTuple):
    seconds: float
    steps: int | None = None
    is_digested: bool = False


class Running:
    """Inputs under way in a tree."""

    def __init__(
        self,
        tree: Tree,
        trials: Sequence[Trial],
        limits: Sequence[Limit] = (),
        *,
        role: trees.Role = trees.Role(),
        alone: bool = False,
    ) -> None:
        self._count, self._pending = len(trials), list[tuple[list[int], Pending]]()
        self._is_probed = role.is_probed
        limits = limits or [Limit(each.seconds) for each in trials]
        groups: dict[tuple[str, Site | None], list[int]] = {}
        for at, trial in enumerate(trials):
            groups.setdefault((trial.source.home, trial.source.site), []).append(at)
        for (home, site), members in groups.items():
            inputs = tuple(trials[at].encoded(*limits[at]) for at in members)
            seconds = max(limits[at].seconds for at in members)
            guest = tree.server(role._replace(has_tests=site is not None))
            request = Observe(inputs, home, site, seconds, alone)
            self._pending.append((members, guest.start(request, 60 + 30 * seconds)))

    def results(self) -> list[Observation]:
        """After one that hangs or dies, the rest at its site are NOT_RUN."""
        found = [NOT_RUN] * self._count
        for members, pending in self._pending:
            reply = pending.result()
            seen = reply.all(Observation)
            if reply.status != DONE or not seen:
                why = observation.HUNG if reply.status == observation.HUNG else observation.DIED
                why = observation.FORGED if reply.status in ("flooded", observation.FORGED) else why
                seen.append(
                    Observation(stopped=why, detail=reply.trouble or "its test never began")
                )
            for at, each in zip(members, seen, strict=False):
                found[at] = each if self._is_probed else _all_touched(each)
        return found


def _all_touched(seen: Observation) -> Observation:
    """With no probe to tell, any step may have run changed code, so its blind spots count."""
    return seen._replace(moments=tuple(each._replace(touched=True) for each in seen.moments))


def is_outside(trial: Trial, at: int, raised: Raised) -> bool:
    """Whether the original's error at that step says that no caller would have got there."""
    role = trial.steps[at].role
    is_exhausted = raised.name in _EXHAUSTED and not raised.on_purpose
    if is_exhausted or raised.name == "MemoryError" or role in EDITS:
        return True
    if raised.on_purpose or (
        trial.origin is Origin.REAL and raised.name not in ("NameError", "SyntaxError")
    ):
        return False
    if any(step.role in (Role.EDIT_WORLD, Role.LAYOUT) for step in trial.steps[:at]):
        return raised.name not in trial.source.expected
    if role is Role.WRITTEN:  # a variation broke the data's shape
        return raised.name not in (*trial.source.expected, *_ARITHMETIC)
    if role in (Role.ADDED, Role.GUESSED):
        return raised.name not in _NOT_FOUND
    return raised.name in WRONG_TYPE


def misses_a_table(seen: Observation) -> bool:
    return any(_NO_TABLE.search(each.raised.message) for each in seen.moments if each.raised)


def _meets_duplicate(trial: Trial, at: int, moment: Moment) -> bool:
    """Changed code was refused a row that is there already, which is no broken shape."""
    is_refused = bool(moment.raised and _DUPLICATE.search(moment.raised.message))
    return is_refused and moment.touched and trial.steps[at].role not in EDITS


def _overflows(trial: Trial, moment: Moment) -> bool:
    """NumPy only warns that it has run out of machine integers."""
    warned = (each.view for each in moment.facts if each.kind == Warnings.kind)
    return trial.origin is not Origin.REAL and any(map(_OVERFLOW.search, warned))


def in_domain(trial: Trial, seen: Observation) -> Seen | None:
    if seen.stopped not in ("", observation.ASSUMED_AWAY):
        return None
    moments = enumerate(seen.moments[: len(trial.steps)])
    cuts = (
        at
        for at, each in moments
        if (each.raised and is_outside(trial, at, each.raised)) or _overflows(trial, each)
        if not _meets_duplicate(trial, at, each)
    )
    steps = next(cuts, min(len(seen.moments), len(trial.steps)))
    is_whole = steps == len(trial.steps) and not seen.stopped
    return Seen(seen, steps, is_whole) if steps else None


class Oracle:
    def __init__(self, tree: Tree) -> None:
        self.tree, self._memory = tree, tree.workspace.memory
        self.obstacle = ""  # why a real input could not be used
        self._seen: dict[str, Seen | None] = {}
        self._hung: set[str] = set()
        self._ahead: dict[str, tuple[Running, Sequence[Trial]]] = {}

    def _new(self, trials: Sequence[Trial]) -> list[Trial]:
        unique = {each.key: each for each in trials}
        return [x for key, x in unique.items() if key not in self._seen and key not in self._ahead]

    def foresee(self, trials: Sequence[Trial], role: trees.Role = trees.Role()) -> None:
        """Start on these, which `admit` will soon be given."""
        for trial in self._new(trials):
            if seen := self._recalled(trial):
                self.note(trial, seen)
        if new := sorted(self._new(trials), key=_risk):
            running = Running(self.tree, new, role=role)
            self._ahead.update({each.key: (running, new) for each in new})

    def recall(self) -> None:
        """End all work under way."""
        self.tree.recall()
        self._ahead.clear()

    def admit(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that are in the domain. Runs the original on any that are new."""
        waiting = list(trials)
        while waiting := [x for x in waiting if x.key not in self._seen]:
            self.foresee(waiting)
            for key in [each.key for each in waiting]:
                if key in self._ahead:
                    self._collect(*self._ahead[key])
            waiting = [each for each in waiting if _is_quick(each)]
        return list({each.key: each for each in trials if self._seen.get(each.key)}.values())

    def _collect(self, running: Running, trials: Sequence[Trial]) -> None:
        for trial, seen in zip(trials, running.results(), strict=True):
            del self._ahead[trial.key]
            if seen is not NOT_RUN:
                self.note(trial, seen)
            self._remember(trial, seen)

    def _recalled(self, trial: Trial) -> Observation | None:
        lines = self._memory.get(self.tree.key, trial.name) if is_lasting(trial) else ()
        return next(map(codec.decode, lines), None)

    def _remember(self, trial: Trial, seen: Observation) -> None:
        if is_lasting(trial) and not seen.stopped:
            self._memory.put(lambda: [codec.encode(seen)], self.tree.key, trial.name)

    def note(self, trial: Trial, seen: Observation) -> None:
        if seen.stopped == observation.BAD_ASSUMPTION:
            raise CoderefineError(
                f"--assume failed ({seen.detail}); it may use only a function's parameters and "
                "its module's names."
            )
        self._seen[trial.key] = known = in_domain(trial, seen)
        has_hung = seen.stopped in (observation.HUNG, observation.DIED)
        self._hung.update([trial.key] * has_hung)
        if (pace := _pace(trial)) and (known or has_hung):
            pace.note(trial.data, slow=has_hung or seen.seconds > trial.seconds / 4)
        if trial.origin is Origin.REAL and not known and seen.stopped != observation.ASSUMED_AWAY:
            raised = "".join(f"it raises {x.raised.name}" for x in seen.moments[:1] if x.raised)
            self.obstacle = self.obstacle or seen.detail or raised or f"it {seen.stopped}"

    def again(
        self, trials: Sequence[Trial], seeds: Sequence[int] = (0,)
    ) -> Iterator[list[Seen | None]]:
        """Under each hash seed, each in a new process, with time to spare."""
        limits = [Limit(1 + 3 * each.seconds) for each in trials]
        # Work under way shares files with these too, and each would undo what the other does.
        has_to_wait = self._ahead and any(seeds) and self._writes_files
        while has_to_wait and self._ahead:
            self._collect(*next(iter(self._ahead.values())))
        for seed in seeds:  # they get ready side by side, but share files, and so take turns
            self.tree.server(trees.Role(any(each.source.site for each in trials), seed))
        for seed in seeds:
            running = Running(self.tree, trials, limits, role=trees.Role(seed=seed), alone=True)
            yield list(map(in_domain, trials, running.results()))

    @property
    def _writes_files(self) -> bool:
        return any(each.writes_files for each in self._seen.values() if each)

    def raw(self, trials: Sequence[Trial]) -> list[Observation]:
        """In or out of the domain."""
        found = {each: self._recalled(each) for each in trials}
        running = {x: Running(self.tree, [x], alone=True) for x in trials if not found[x]}
        for trial, each in running.items():
            (found[trial],) = (seen,) = each.results()
            self._remember(trial, seen)
        return [found[each] or NOT_RUN for each in trials]

    def forget(self, trials: Sequence[Trial]) -> None:
        for key in self._hung.intersection(each.key for each in trials):
            self._seen.pop(key, None)

    def surveyed(self, trials: Sequence[Trial]) -> list[Trial]:
        return self.admit([replace(each, is_surveyed=True) for each in trials])

    def knows(self, trial: Trial) -> bool:
        return bool(self._seen.get(trial.key))

    def has_returned(self, trial: Trial) -> bool:
        return self.knows(trial) and self[trial].has_returned

    def hung(self, trial: Trial) -> bool:
        return trial.key in self._hung

    def __getitem__(self, trial: Trial) -> Seen:
        seen = self._seen[trial.key]
        assert seen
        return seen


def is_lasting(trial: Trial) -> bool:
    """Whether other patches will meet it too. Variations follow each patch's own constants."""
    return trial.origin is not Origin.MADE or trial.is_surveyed


def _pace(trial: Trial) -> Pace | None:
    source = trial.source
    return source.pace if isinstance(source, Caller) and trial.origin is Origin.MADE else None


def _is_quick(trial: Trial) -> bool:
    pace = _pace(trial)
    return not pace or pace.is_quick(trial.data)


def _risk(trial: Trial) -> int:
    pace = _pace(trial)
    return pace.risk(trial.data) if pace else 0
