"""Decides what to time for a patch, times it, and puts the figures to the criteria."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from coderefine.judge import cores, criteria
from coderefine.judge.behaviour import seeds
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.criteria import MEMORY_BYTES, OVERHEAD_RATIO, Code, Refusal
from coderefine.judge.inputs.calls import Caller
from coderefine.judge.inputs.trials import Origin, Source, Trial
from coderefine.judge.original import Original
from coderefine.judge.scope import Scope
from coderefine.judge.timing import size_classes
from coderefine.judge.timing.race import Race
from coderefine.judge.timing.size_classes import SizeClass
from coderefine.judge.timing.stopwatch import (
    FIRST_PAIRS,
    InputWatch,
    Stopwatch,
    core_for,
    expect_workload,
)
from coderefine.judge.timing.workload import Workload
from coderefine.judge.trees.guests import Pending
from coderefine.judge.trees.tree import Role, Tree
from coderefine.wire.messages import Loaded, Sample
from coderefine.wire.observation import Observation

MAX_TIMED_CALLERS = 4  # in full; the others only if a glance gives cause
HINT = 1.25  # a ratio in one rough run that makes the largest class worth timing
# In such a run, a shorter call is lost in noise, and a longer one too slow to time for a win.
SHORTEST, LONGEST = 1e-4, 0.3  # seconds
# Importing the same code twice differs by about this much, and by this share.
IMPORT_NOISE, IMPORT_SHARE = 0.0005, 0.15


def classes_of(
    original: Original, scenarios: Sequence[Trial], *, of_workload: bool
) -> list[SizeClass]:
    """Where the patch meets the surface. With `of_workload`, on the workload's own calls."""
    oracle, public = original.oracle, _on_surface(original)
    if of_workload:
        found = [
            size_classes.of_workload_calls(oracle, _workload_calls(original, x)) for x in public[:1]
        ]
        return [each for classes in found for each in classes]
    real = [each for each in public if not each.is_partly_recorded or each.recorded]
    written = [] if real else list(size_classes.of_scenarios(oracle, scenarios))
    callers = (real or ([] if written else public))[:MAX_TIMED_CALLERS]
    return written + [
        x for each in callers for x in size_classes.of_calls(oracle, each, named=len(callers) > 1)
    ]


def _on_surface(original: Original) -> list[Caller]:
    subjects = (x for x in original.callers if x.target not in original.scope.bystanders)
    public = [each for each in subjects if each.is_public and each.is_timed and each.seeds]
    return [each for each in public if each.id == original.scope.patch.target] or public


def _workload_calls(original: Original, caller: Caller) -> list[Trial]:
    calls = seeds.adopted(original.oracle, original.recording.workload_calls(caller.target))
    return [caller.trial(caller.renamed(x), Origin.REAL, seeds.RECORDED_BUDGET) for x in calls if x]


class Speed:
    def __init__(
        self, original: Original, comparison: Comparison, scope: Scope, bar: float | None
    ) -> None:
        """`scope` is this patch's; the original's may be that of an earlier one."""
        self._original, self._comparison, self._bar = original, comparison, bar
        self._trees = (original.tree, comparison.patched)
        texts = (x.text for change in scope.changes for x in (change.old, change.new))
        is_threaded = any(
            re.search(r"\b(threading|concurrent|multiprocessing)\b", x) for x in texts
        )
        self._core = core_for(is_threaded=is_threaded)
        self.workload: Workload | None = None
        self.race = Race(self._trees, bar, scope.options.seed, self._on_mismatch)
        self._starting: list[Pending] = []
        self._drifting: set[Stopwatch] = set()
        self._memory: list[tuple[int, int]] = []
        self.is_checked = True  # whether the timed results must match

    def compare_workload(self) -> None:
        self.workload = Workload(*self._trees, self._core)
        self.workload.compare()

    def get_ready(self) -> None:
        """Start the guests that will be timed, while there is still other work."""
        for turn in range(FIRST_PAIRS):
            for tree in self._trees:
                tree.server(Role(seed=turn, is_probed=False))

    def expect_workload(self) -> None:
        """Likewise."""
        self._starting = self._starting or expect_workload(self._trees)

    def time_workload(self) -> None:
        assert self.workload
        with cores.working():
            self.expect_workload()
            self.workload.watch.charge_for_imports(self._trees)
            for each in self._starting:
                each.result()
        with cores.timing():
            self.race.run([self.workload.watch])
        self._decide(0.0)

    def time(self, classes: Sequence[SizeClass]) -> None:
        watches = [InputWatch(self._original.oracle, each, self._core) for each in classes]
        with cores.working():
            roles = dict.fromkeys(x.role(turn) for x in watches for turn in range(FIRST_PAIRS))
            for ready in (Tree.server, Tree.readiness):
                for tree, role in ((x, y) for x in self._trees for y in roles):
                    ready(tree, role)
            scaled: dict[Source, InputWatch] = {}
            for watch in watches:
                source = watch.size_class.source
                watch.look_for_state(self._trees, scaled.get(source))
                scaled |= {source: watch} if watch.size_class.scaled else {}
        with cores.timing():
            self.race.run(watches)
            self._look_at_other_callers()
            for caller in self._timed_callers():
                self._look_at_largest(caller)
                self._look_at_early_ends(caller)
        importing = [each for each in roles if not each.has_tests]
        for role in importing[:1]:
            old, new = (tree.readiness(role).first(Loaded) for tree in self._trees)
            if old and new and new.memory - old.memory > MEMORY_BYTES:  # as with a large table
                self._memory.append((old.memory, new.memory))
        self._decide(self._import_seconds(importing))

    def _look_at_other_callers(self) -> None:
        timed = {each.size_class.source for each in self.race.measured}
        has_more = len(timed) >= MAX_TIMED_CALLERS and not self._original.scope.options.workload
        oracle = self._original.oracle
        for caller in (x for x in _on_surface(self._original) if has_more and x not in timed):
            if self._is_lost():
                return
            classes = size_classes.of_calls(oracle, caller, named=True)
            watches = [InputWatch(oracle, each, self._core) for each in classes]
            ratios = list(map(self._glance, watches))
            if any(each < 1 / HINT or (each > HINT and not self._is_winning) for each in ratios):
                self.race.run(watches)

    def _glance(self, watch: InputWatch) -> float:
        """The speed-up in one pair of samples."""
        watch.look_for_state(self._trees)
        old, new = (watch.sample(tree, 0).seconds for tree in self._trees)
        return old / new

    def _timed_callers(self) -> Iterator[Caller]:
        """On the tests' calls, for as long as the verdict is open."""
        sources = dict.fromkeys(each.size_class.source for each in self.race.measured)
        for source in () if self._original.scope.options.workload else sources:
            if isinstance(source, Caller) and not self._is_lost():
                yield source

    def _look_at_largest(self, caller: Caller) -> None:
        """It is timed only if its one rough run hints at a loss, or at the only win."""
        if not (largest := size_classes.largest(self._original.oracle, caller)):
            return
        (trial,) = largest.trials
        watch = InputWatch(self._original.oracle, largest, self._core)
        old = self._original.oracle[trial].observation
        new = self._comparison.tally.patched.get(trial.key, old)
        if self._is_worth_timing(old, new):
            watch.look_for_state(self._trees)
            self.race.run([watch])
        elif new.grew > MEMORY_BYTES // 2 or new is old:
            original, patched = (watch.sample(x, 0, once=True).memory for x in self._trees)
            self._memory.append((original, patched))

    def _look_at_early_ends(self, caller: Caller) -> None:
        """They are timed only if one pair of samples hints at more than a fixed overhead."""
        if not (early := size_classes.ended_early(self._original.oracle, caller)):
            return
        watch = InputWatch(self._original.oracle, early, self._core)
        if self._glance(watch) < 1 / OVERHEAD_RATIO:
            self.race.run([watch])

    def _is_lost(self) -> bool:
        return any(each.loses and not each.is_outgrown for each in self.race.outcome())

    @property
    def _is_winning(self) -> bool:
        return self.race.has_win or self._bar is None

    def _is_worth_timing(self, old: Observation, new: Observation) -> bool:
        if new.seconds > HINT * old.seconds:
            return old.seconds > SHORTEST and self._is_winning
        return not self._is_winning and HINT * new.seconds < old.seconds < LONGEST

    def _import_seconds(self, roles: Sequence[Role]) -> float:
        """What the patch adds, in the modules that it changes or brings in."""
        old, new = (_least_costs(tree, roles) for tree in self._trees)
        changed = set(self._original.homes.values())
        extra = sum(
            x - old.get(name, 0) for name, x in new.items() if name in changed or name not in old
        )
        return extra - IMPORT_NOISE - IMPORT_SHARE * sum(old.get(name, 0) for name in changed)

    def _decide(self, import_seconds: float) -> None:
        self._memory += [each.peak for each in self.race.measured]
        outcome = self.race.outcome()
        for objection in criteria.objections_to_speed(
            outcome, bar=self._bar, import_seconds=import_seconds, peaks=self._memory
        ):
            raise objection

    def time_again(self) -> None:
        with cores.timing():
            self.race.run_again()

    def _on_mismatch(self, watch: Stopwatch, old: Sample, new: Sample) -> None:
        if self.workload:
            self.workload.on_mismatch(watch, old, new)
            return
        if self._comparison.is_inexact or not self.is_checked or watch in self._drifting:
            return
        # The original's own results may change from pass to pass, as with a library's counter.
        again = [
            watch.sample(self._original.tree, turn, once=bool(turn)) for turn in range(FIRST_PAIRS)
        ]
        if len({old.digest, *(each.digest for each in again)}) > 1:
            self._drifting.add(watch)
            return
        trial, *_ = watch.size_class.trials
        found = Found(trial, self._original.oracle[trial], Observation(), [])
        raise Refusal(Code.DIFFERS_WHEN_TIMED, found=found, label=watch.size_class.label)

    def figures(self) -> dict[str, Any]:
        """Fields of the verdict."""
        if not self.race.measured or len(self.race.outcome()) < len(self.race.measured):
            return {}
        return {
            "speedup": self.race.best.speedup,
            "classes": tuple(each.speedup for each in self.race.measured),
            "growth": self.race.growth(),
            "peak_memory": max(self._memory, key=max, default=None),
        }

    @property
    def queries(self) -> tuple[int, int] | None:
        if self.workload:
            return self.workload.queries
        if not self.figures():
            return None
        trials, patched = self.race.best.size_class.trials, self._comparison.tally.patched
        old = sum(self._original.oracle[each].observation.queries for each in trials)
        new = sum(patched[each.key].queries for each in trials if each.key in patched)
        return (old, new) if old or new else None


def _least_costs(tree: Tree, roles: Sequence[Role]) -> dict[str, float]:
    costs: dict[str, float] = {}
    for loaded in filter(None, (tree.readiness(role).first(Loaded) for role in roles)):
        costs |= {name: min(x, costs.get(name, x)) for name, x in loaded.costs}
    return costs
