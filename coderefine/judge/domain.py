"""The inputs that the original accepts, and what it does on them."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from statistics import median
from typing import Any

from coderefine.errors import CoderefineError
from coderefine.judge import recording
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.constants import Constants, constants_of, reach
from coderefine.judge.inputs.graphs import graphs_in
from coderefine.judge.inputs.guess import guessed_calls
from coderefine.judge.inputs.mutate import CannotDraw, Mutator
from coderefine.judge.inputs.pace import Pace
from coderefine.judge.inputs.recipes import Recipe
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.inputs.shapes import Form, Learner
from coderefine.judge.recording import Recorded
from coderefine.judge.scout import Scout
from coderefine.judge.subject import Observation, Skipped, Subject, Trial
from coderefine.judge.suite import Suite
from coderefine.source.target import Target

RECORDED_BUDGET = 10.0  # seconds of processor time, past which the original counts as hanging
SMALL_BUDGET, SLOW_BUDGET, LARGE_BUDGET = 0.04, 2.0, 4.0
LARGE = 5000  # items
_EXHAUSTED = ("builtins:RecursionError", "builtins:MemoryError")
_TRIPPED = ("builtins:TypeError", "builtins:AttributeError")


class Domain:
    def __init__(self, subject: Subject, suite: Suite) -> None:
        self.subject, self.target = subject, subject.target
        self.recorded: list[Trial] = []
        self.workload: list[Trial] = []  # in order, with repeats
        self.examples: list[Trial] = []  # in place of recorded calls: tame draws, or guesses
        self.pool: list[Trial] = []  # made for earlier candidates; the original need not run again
        self.counterexamples: list[Trial] = []
        self.smallest: set[str] = set()  # the keys of those that have been shrunk
        self.reached: set[int] = set()
        self.obstacle: str | None = None  # why the original's effects cannot all be compared
        self.outside: str | None = None  # why a recorded call could not be used
        self.guessed = False
        self.budget = SMALL_BUDGET
        self.pace = Pace()
        self._seen: dict[str, Observation | None] = {}
        self._hung: set[str] = set()
        self._labels = 0
        self._scalers: list[Scaler] | None = None
        self._scaled: dict[tuple[Scaler, int, str, bool], Trial | None] = {}
        self._gather(suite)

    def _gather(self, suite: Suite) -> None:
        subject, options = self.subject, self.subject.workspace.options
        messages = recording.run_workload(subject) if options.workload else []
        timed = recording.calls_in(subject, messages)
        suite.record(subject.free_sites)
        calls = recording.calls_in(subject, suite.first.said + recording.run_calls(subject))
        self._import(calls + timed)
        self.original = subject.version(self.target, {})
        self.scout = Scout(subject, self.original)
        self._describe()
        distinct = recording.distinct(calls + timed)
        self._add(distinct, "recorded")
        self.graphs = list(islice(graphs_in([each.call for each in distinct[:40]]), 2))
        if timed:
            self.workload = self._trials(recording.adopted(subject, timed), "recorded")
        # Where a call shares an object, changing one place changes both; so also start from copies.
        twins = filter(None, (recipes.unshared(each.call) for each in self.recorded[:40]))
        self.recorded[:0] = self.admit([Trial(call, "made", 1.0) for call in twins])
        self.learn([])
        if not self.recorded:
            self._find_examples()
        real = [self.outcome(each).seconds for each in self.seeds]
        self.budget = min(1.0, max(SMALL_BUDGET, 4 * median(real or [0])))

    def _import(self, calls: list[Recorded]) -> None:
        failure = self.subject.import_module(stay=True)
        self.imports_alone = failure is None
        if failure:
            sites = [each.near or each.call[1] for each in calls if each.near or each.call[1]]
            if not sites:
                raise CoderefineError(
                    f"{self.target.file.path} fails to import under {self.subject.workspace.python}"
                    f" ({failure}); fix that, or name the project's interpreter with --python."
                )
            self.subject.home = sites[0]

    def _describe(self) -> None:
        reply = self.subject.root.ask("hints", site=self.subject.home, patience=60)
        if reply.first("form", dict) is None:
            problem = reply.first("problem", str) or reply.fault.strip().splitlines()[-1:]
            raise Skipped(f"It cannot be called: {problem}.")
        self._hint: dict[str, Any] = reply.first("form", dict)
        self.parameters: list[list[Any]] = reply.first("parameters", list)
        self.binding: str = reply.first("binding", str)
        nodes = ast.walk(self.target.file.tree)
        self.subject.rebound = [
            n for each in nodes if isinstance(each, ast.Global) for n in each.names
        ]

    def _trials(self, calls: Sequence[Recorded | None], origin: str) -> list[Trial]:
        return [Trial(each.call, origin, RECORDED_BUDGET) for each in calls if each]

    def _add(self, calls: list[Recorded], origin: str) -> list[Trial]:
        kept = [each for each in recording.adopted(self.subject, calls) if each]
        for at, each in enumerate(kept):
            self._labels += 100_000
            kept[at] = replace(each, call=recipes.relabelled(each.call, self._labels))
        trials = self._trials(kept, origin)
        raw = self._observe(trials)
        if (
            raw
            and self.target.node.decorator_list
            and not any(each.reached for each in raw)
            and any(each.steps for each in raw)
            and not self.subject.bare
        ):
            self.subject.bare = True
            raw = self._observe(trials)
        for at, each in enumerate(kept):
            if each.near and not raw[at].returned and not _on_purpose(raw[at]):
                # Perhaps it needs what its test had set up: a database, a file, a patch.
                there = replace(trials[at], call=["call", each.near, each.call[2]])
                (seen,) = self._observe([there])
                if seen.returned or _on_purpose(seen):
                    trials[at], raw[at] = there, seen
        for trial, seen in zip(trials, raw, strict=True):
            self._note(trial, seen)
        usable = [each for each in trials if self._seen[each.key]]
        self.recorded += usable
        return usable

    def add_generated(self, code: str) -> int:
        """Keep those of a script's calls that reach something new. Returns how many branches."""
        reply = recording.run_code(self.subject, code, 20)
        calls = recording.distinct(recording.calls_in(self.subject, reply.messages))
        before, known = set(() if self.guessed else self.reached), len(self.recorded)
        added = self._add(calls, "made")
        del self.recorded[known:]
        reached = set(before)
        for trial in sorted(added, key=lambda each: not self.outcome(each).returned):
            seen = self.outcome(trial)
            if seen.reached - reached or (self.guessed and seen.returned):
                reached |= seen.reached
                self.recorded.append(trial)
        if self.recorded[known:]:
            self.examples, self.pool, self.guessed = [], [], False
            self.learn([])
        return sum(self.original.probes[each].kind != "line" for each in reached - before)

    def learn(self, others: Sequence[Target]) -> tuple[Form, Constants]:
        """The shape of a call, knowing what these other versions test for too."""
        versions = [self.target, *others]
        constants = constants_of(versions)
        nodes = [each for version in versions for root in reach(version) for each in ast.walk(root)]
        learner = Learner(
            constants, {each.attr for each in nodes if isinstance(each, ast.Attribute)}
        )
        known = self.recorded or (self.examples if self.guessed else [])
        form = learner.call(self._hint, [each.call for each in known])
        if not others:
            self.form, self.constants, self._scalers = form, constants, None
            self.guessed = self.guessed or learner.guessed
        return form, constants

    def _find_examples(self) -> None:
        if self.guessed:
            calls = guessed_calls(self._hint["required"])
        else:
            mutator = Mutator(self.form, self.constants, "examples")
            try:
                calls = [mutator.draw_call(tame=True) for _ in range(30)]
            except CannotDraw:
                calls = []
        quick = [Trial(call, "made", SMALL_BUDGET) for call in calls]
        trials = [each for each in self.admit(quick) if self.outcome(each).returned]
        if not trials:  # perhaps it is slow on any input, which is why we are here
            slow = [replace(each, budget=SLOW_BUDGET) for each in quick if self.hung(each)][:3]
            self.pace = Pace()
            for trial, seen in zip(slow, self._observe(slow), strict=True):
                self._note(trial, seen)
            trials = [each for each in slow if self.knows(each) and self.outcome(each).returned]
        trials.sort(key=lambda each: -len(self.outcome(each).reached))
        self.examples, self._scalers = trials[: 1 if self.guessed else 6], None
        if self.guessed:
            self.learn([])

    def _observe(self, trials: Sequence[Trial], **how: Any) -> list[Observation]:
        return self.subject.observe(self.original, trials, **how)

    def admit(self, trials: Sequence[Trial], *, probed: bool = True) -> list[Trial]:
        """Those that are in the domain. Runs the original on any that are new."""
        unique = {each.key: each for each in trials}
        new = [each for key, each in unique.items() if key not in self._seen]

        def after_hang(trial: Trial) -> Callable[[Trial], bool]:
            if trial.origin == "made":
                self.pace.note(trial.call, slow=True)
            return lambda other: other.origin != "made" or self.pace.is_quick(other.call)

        found = self.scout.take(new, probed=probed)
        rest = [each for each in new if each.key not in found]
        for hung in (each for each in new if each.key in found and found[each.key].stopped):
            rest = list(filter(after_hang(hung), rest))
        observed = self._observe(rest, after_hang=after_hang, probed=probed)
        found.update(zip((each.key for each in rest), observed, strict=True))
        for trial in new:
            seen = found.get(trial.key) or Observation(stopped="not run")
            self._note(trial, seen)
            if trial.origin == "made" and seen.steps:
                self.pace.note(trial.call, slow=seen.seconds > trial.budget / 4)
        return [each for key, each in unique.items() if self._seen[key]]

    def foresee(self, trials: Sequence[Trial], *, probed: bool = True) -> None:
        """Have the original start on these, which `admit` will soon be given."""
        self.scout.send([each for each in trials if each.key not in self._seen], probed=probed)

    def observe_again(self, trials: Sequence[Trial], **how: Any) -> list[Observation]:
        """The original's steps in a new fork, with time to spare."""
        patient = [replace(each, budget=1 + 3 * each.budget) for each in trials]
        seen = self._observe(patient, **how)
        for trial, each in zip(trials, seen, strict=True):
            each.steps = each.steps[: steps_in_domain(trial, each)]
        return seen

    def afford(self, count: int) -> int:
        """So many inputs, or as many fewer as the original is slow."""
        return max(4, round(count * SMALL_BUDGET / self.budget))

    def knows(self, trial: Trial) -> bool:
        return bool(self._seen.get(trial.key))

    def hung(self, trial: Trial) -> bool:
        return trial.key in self._hung

    def outcome(self, trial: Trial) -> Observation:
        seen = self._seen[trial.key]
        assert seen
        return seen

    def _note(self, trial: Trial, seen: Observation) -> None:
        if problem := seen.notes.get("bad_assumption"):
            raise CoderefineError(
                f"--assume failed for {self.target.id} ({problem}); it may use only the "
                "function's parameters and its module's names."
            )
        if seen.stopped:
            self._hung.add(trial.key)
        denied = str(seen.notes.get("denied", ""))
        # A made-up path proves nothing about real use.
        if denied and (trial.origin == "recorded" or not denied.startswith(("reads", "writes"))):
            self.obstacle = self.obstacle or denied
        seen.steps = [] if denied else seen.steps[: steps_in_domain(trial, seen)]
        self._seen[trial.key] = seen if seen.steps else None
        if seen.steps:
            self.reached |= seen.reached
            self.obstacle = self.obstacle or seen.notes.get("uncompared")
        elif trial.origin == "recorded":
            said = (seen.stopped or "").strip().splitlines()[-1:] or [
                "it ran out of stack or memory"
            ]
            self.outside = self.outside or str(seen.notes.get("outside", said[0]))

    @property
    def seeds(self) -> list[Trial]:
        return self.recorded or self.examples

    def scalers(self, count: int) -> list[Scaler]:
        """For the calls that show most of what the target does."""
        if self._scalers is None:
            self._scalers = self._find_scalers()
        return self._scalers[:count]

    def _find_scalers(self) -> list[Scaler]:
        good = [each for each in self.seeds if self.outcome(each).returned]
        good.sort(key=lambda each: (-len(self.outcome(each).reached), -min(each.size, 30)))
        keep = set(self.constants.strings)
        scalers = [Scaler(each.call, self.form, keep) for each in good[:40]]
        growing = [each for each in scalers if each.size]
        # One item, cycled, is no mix at all.
        return [each for each in growing if each.size > 1] or growing

    def scaled(self, scaler: Scaler, size: int, mode: str, *, exact: bool = False) -> Trial | None:
        """Kept, since a large call takes longer to make than most take to run."""
        key = (scaler, size, mode, exact)
        if key not in self._scaled:
            call = scaler.scaled(size, mode, exact=exact)
            self._scaled[key] = call and Trial(call, "scaled", budget_at(size))
        return self._scaled[key]


def budget_at(size: int) -> float:
    return 0.3 if size <= 50 else 1.0 if size <= 500 else LARGE_BUDGET


def _on_purpose(seen: Observation) -> bool:
    return bool(seen.steps) and not seen.returned and bool(seen.outcome()[2][0][1][1])


def steps_in_domain(trial: Trial, seen: Observation) -> int:
    """How many of the original's steps count."""
    for at, step in enumerate(seen.steps):
        outcome: Recipe = seen.outcome(at)
        if outcome[1] == "raised":
            error, on_purpose = outcome[2][0][1]
            guessed = at > 0 or trial.origin != "recorded"
            tripped = (guessed and error in _TRIPPED) or step[1].startswith("global")
            if error in _EXHAUSTED or (tripped and not on_purpose):
                return at
    return len(seen.steps)
