"""Runs the candidate on inputs that the original accepts, and refuses at the first difference."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from coderefine.judge import compare, counterexamples
from coderefine.judge.compare import Difference
from coderefine.judge.domain import Domain
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.recipes import Recipe
from coderefine.judge.inputs.shrink import shrink
from coderefine.judge.refusal import Refusal
from coderefine.judge.stability import Stability
from coderefine.judge.subject import Observation, Trial, Version
from coderefine.judge.verdict import Counterexample

SHRINK_ROUNDS = 40
SHRINK_SECONDS = 8.0
MAX_VANISHED = 15
LEAN_BYTES = 25 << 20


class Comparison:
    def __init__(self, domain: Domain, stability: Stability, version: Version) -> None:
        self.domain, self.version = domain, version
        self._subject, self._stability = domain.subject, stability
        self._options = domain.subject.workspace.options
        self.form, self.constants = domain.learn([version.target])
        self.reached: set[int] = set()
        self.compared: set[str] = set()
        self.seconds: dict[str, float] = {}  # the candidate's, by trial
        self.lean: set[str] = set()  # trials on which its process grew too little to matter
        self.doubt: str | None = None  # why finding no difference would not be enough
        self.inexact = False  # whether some difference was excused
        # Differences that a waiver would excuse. The search goes on, to learn if those suffice.
        self._waivers: list[str] = []
        self._waivable: Refusal | None = None
        self._vanished = 0
        self._reruns: dict[tuple[str, ...], tuple[Observation, Observation]] = {}

    def check(self, trials: Sequence[Trial], *, probed: bool = True) -> list[frozenset[int]]:
        """These trials must be in the domain. Returns what each reached in the candidate."""
        originals = [self.domain.outcome(each) for each in trials]
        seen = self._observe(trials, originals, probed=probed)
        alive = 0
        for at, trial in enumerate(trials):
            if seen[at].stopped == "not run":
                seen[at:] = self._observe(trials[at:], originals[at:], probed=probed)
            if seen[at].stopped:
                (seen[at],) = self._observe([trial], [originals[at]], probed=probed, patient=True)
            if _has_crashed(seen[at]):
                break
            alive += 1
        counted = 0
        for at in self._suspects(trials[:alive], seen):
            self._count(trials[counted:at], seen[counted:at])
            counted = at
            self.reached |= seen[at].reached
            if self._difference(trials[at], originals[at], seen[at]):  # a waiver may be found since
                self._check_imports(trials[at], seen[at])
                self._investigate(trials[: at + 1])
        self._count(trials[counted:alive], seen[counted:alive])
        if alive < len(trials):
            self._refuse_crash(trials[alive], seen[alive])
        return [each.reached for each in seen]

    def _count(self, trials: Sequence[Trial], seen: Sequence[Observation]) -> None:
        for trial, each in zip(trials, seen, strict=True):
            if effect := each.notes.get("uncompared"):
                self.doubt = self.doubt or f"The candidate {effect}, which cannot be compared."
            self.reached |= each.reached
            self.compared.add(trial.call_key)
            self.seconds[trial.key] = each.seconds
            if isinstance(grew := each.notes.get("grew"), int) and grew < LEAN_BYTES:
                self.lean.add(trial.key)

    def run(self, trials: Sequence[Trial]) -> list[Observation]:
        """What the candidate does on these, unjudged."""
        originals = [self.domain.outcome(each) for each in trials]
        return self._observe(trials, originals, patient=True, probed=False)

    def agrees_on(self, trials: Sequence[Trial]) -> bool:
        """A quick look, which explains nothing and counts as no evidence."""
        originals = [self.domain.outcome(each) for each in trials]
        pairs = zip(originals, self._observe(trials, originals, probed=False), strict=True)
        return all(recipes.same(original.steps, seen.steps) for original, seen in pairs)

    def finish(self) -> None:
        """Refuse now for differences that were only set aside."""
        if self._waivable:
            allow = ",".join(self._waivers)
            reason = f"{self._waivable.reason} No other difference was found: --allow {allow} "
            details = self._waivable.details | {"waivers": tuple(self._waivers)}
            raise Refusal("differs", reason + "would accept this.", **details)

    def _observe(
        self,
        trials: Sequence[Trial],
        originals: Sequence[Observation],
        *,
        patient: bool = False,
        **how: bool,
    ) -> list[Observation]:
        # So wide a margin that only a candidate which is no speed-up at all can run into it.
        floor, factor = (1.5, 20) if patient else (0.25, 5)
        limits = [(floor + factor * each.seconds, len(each.steps)) for each in originals]
        return self._subject.observe(
            self.version, trials, limits=limits, worker=None, after_hang=None, **how
        )

    def _check_imports(self, trial: Trial, seen: Observation) -> None:
        if _error(seen) == "builtins:ModuleNotFoundError" and self.domain.outcome(trial).returned:
            said = seen.outcome()[2][0][2][0]
            raise Refusal("invalid", f"The candidate needs a missing import: {said}.")

    def _refuse_crash(self, trial: Trial, seen: Observation) -> None:
        for alone in self.domain.admit(_single_calls(trial)) if trial.history is not None else ():
            (again,) = self.run([alone])
            if _has_crashed(again):
                trial, seen = alone, again
                break
        self.domain.counterexamples.insert(0, trial)
        what, original = _crash(seen), counterexamples.outcome_text(self.domain.outcome(trial))
        labels = [step[1] for step in self.domain.outcome(trial).steps]
        code = counterexamples.script(self.domain, [trial], labels)
        example = Counterexample(code, original, what, "whether it finishes")
        raise self._waivable or Refusal("crashed", f"The candidate {what}.", counterexample=example)

    def _difference(
        self, trial: Trial, original: Observation, candidate: Observation
    ) -> Difference | None:
        """The first one that is not excused; one that no waiver could excuse comes first."""
        if candidate.stopped or recipes.same(original.steps, candidate.steps):
            return None
        if not candidate.steps:  # too large to show, or its arguments could not be built
            said: Recipe = [
                "step",
                "",
                [["field", "result", [["seen", candidate.notes.get("outside"), []]]]],
            ]
            candidate.steps = [said]
        if not all(map(recipes.is_well_formed, candidate.steps)):
            raise Refusal("crashed", "The candidate wrote to the judge's own channel.")
        excused = (*self._options.allow, *self._waivers)
        found = compare.differences(
            original.steps, candidate.steps, self._options.float_tolerance, _magnitude(trial)
        )
        waivable = None
        for each in found:
            if each.waiver is None:
                return each
            self.inexact = True
            waivable = waivable or (None if each.waiver in excused else each)
        return waivable

    def _rerun(self, trials: Sequence[Trial]) -> tuple[Difference, Observation, Observation] | None:
        """Run both versions afresh on this sequence, and compare its last trial."""
        key = tuple(each.key for each in trials)
        if key not in self._reruns:
            originals = self.domain.observe_again(trials)
            if not all(each.steps for each in originals):
                return None
            self._reruns[key] = originals[-1], self._observe(trials, originals, patient=True)[-1]
        difference = self._difference(trials[-1], *self._reruns[key])
        return (difference, *self._reruns[key]) if difference else None

    def _investigate(self, sequence: Sequence[Trial]) -> None:
        trial = sequence[-1]
        if self._vanished > MAX_VANISHED:
            return
        if varies := self._stability.variation(trial):
            self._vanished += 5
            self.doubt = self.doubt or varies
            return
        trials = [trial] if self._rerun([trial]) else self._shortest_sequence(sequence)
        if not trials:
            self._vanished += 1
            self.doubt = self.doubt or (
                "The versions differed once, but not when the same calls were made again."
            )
            return
        if self._is_only_order(trials):
            return
        if len(trials) == 1 and trial.key not in self.domain.smallest:
            trials = [self._shrunk(trial)]
            if not self._rerun(trials) or self._is_only_order(trials):
                trials = [trial]
            self.domain.smallest.add(trials[0].key)
        if found := self._rerun(trials):
            self._refuse(trials, *found, made_up=trial.origin != "recorded")

    def _is_only_order(self, trials: Sequence[Trial]) -> bool:
        found = self._rerun(trials)
        if not found:
            return False
        (explained,) = self._stability.explained([(trials[-1], found[2])])
        self.inexact = self.inexact or explained is not False
        if explained is None:
            self.doubt = self.doubt or (
                f"With the hash seed, {counterexamples.aspect_of(*found[:2])} changes in more "
                "than order, so the original gives nothing to compare with."
            )
        return explained is not False

    def _suspects(self, trials: Sequence[Trial], seen: Sequence[Observation]) -> Iterator[int]:
        """Where the two differ by more than the hash seed accounts for."""
        outcome = self.domain.outcome
        left = [at for at, t in enumerate(trials) if self._difference(t, outcome(t), seen[at])]
        while left and not self._stability.depends_on_seed:
            yield left.pop(0)
        explained = self._stability.explained([(trials[at], seen[at]) for at in left])
        self.inexact = self.inexact or any(explained)
        yield from (at for at, excused in zip(left, explained, strict=True) if not excused)

    def _refuse(
        self,
        trials: list[Trial],
        difference: Difference,
        original: Observation,
        seen: Observation,
        *,
        made_up: bool,
    ) -> None:
        example = counterexamples.describe(self.domain, trials, difference, original, seen)
        reason = f"The two differ in {example.aspect}."
        if made_up and not difference.waiver and not difference.step:
            reason += " If no caller passes such input, say so with --assume 'CONDITION'."
        refusal = Refusal("differs", reason, counterexample=example)
        self.domain.counterexamples[:0] = self.domain.admit(trials)
        if difference.waiver is None:
            raise refusal
        self._waivers.append(difference.waiver)
        self._waivable = self._waivable or refusal
        # The same input may need a second waiver.
        if found := self._rerun(trials):
            self._refuse(trials, *found, made_up=made_up)

    def _shortest_sequence(self, sequence: Sequence[Trial]) -> list[Trial]:
        """For a difference that needs earlier calls, as a cache with a poor key does."""
        last, site = sequence[-1], self._subject.site_of(sequence[-1].call)
        earlier = [
            t for t in sequence[:-1] if self._subject.site_of(t.call) == site and not t.is_live
        ]
        if last.is_live or not earlier or not self._rerun([*earlier, last]):
            return []
        width, tries = len(earlier), 0
        while width > 1 and tries < 60:
            width = (width + 1) // 2
            for start in range(0, len(earlier), width)[::-1]:
                fewer, tries = earlier[:start] + earlier[start + width :], tries + 1
                if fewer and self._rerun([*fewer, last]):
                    earlier = fewer
        plain = [replace(each, history=None, then=None) for each in (*earlier, last)]
        return plain if self._rerun(plain) else [*earlier, last]

    def _shrunk(self, trial: Trial) -> Trial:
        for simpler in (*_single_calls(trial), replace(trial, then=None)):
            if simpler.key != trial.key and self._rerun([simpler]):
                trial = simpler
                break
        first = self._rerun([trial])
        budget = min(trial.budget, max(self.domain.budget, 4 * first[1].seconds if first else 0))
        trial = replace(trial, budget=budget)
        waiver = first and first[0].waiver
        deadline, rounds = time.monotonic() + SHRINK_SECONDS, iter(range(SHRINK_ROUNDS))

        def first_failing(calls: list[Recipe]) -> Recipe | None:
            next(rounds)
            if time.monotonic() > deadline:
                raise StopIteration
            trials = self.domain.admit([replace(trial, call=c, origin="made") for c in calls])
            originals = [self.domain.outcome(each) for each in trials]
            seen = self._observe(trials, originals, fresh=True, probed=False)
            for each, original, candidate in zip(trials, originals, seen, strict=True):
                found = self._difference(each, original, candidate)
                if found and found.waiver == waiver:
                    return each.call
            return None

        call = shrink(trial.call, self.form, first_failing)
        return trial if call is trial.call else replace(trial, call=call, origin="made")


def _single_calls(trial: Trial) -> list[Trial]:
    """Its first call, and the one after the arguments changed, each with no history."""
    alone = replace(trial, history=None, then=None)
    return [alone, replace(alone, call=trial.then, origin="made")] if trial.then else [alone]


def _error(seen: Observation) -> str:
    return str(seen.outcome()[2][0][1][0]) if seen.steps and not seen.returned else ""


def _has_crashed(seen: Observation) -> bool:
    return bool(seen.stopped or seen.notes.get("denied") or _error(seen) == "builtins:MemoryError")


def _crash(seen: Observation) -> str:
    if denied := seen.notes.get("denied"):
        return f"{denied}, which is forbidden"
    words = {
        None: "runs out of memory",
        "MemoryError": "runs out of memory",
        "hung": "does not finish where the original does",
        "died": "ends the interpreter",
        "flooded": "writes to the judge's own channel",
        "forged": "writes to the judge's own channel",
    }
    return words.get(seen.stopped) or f"fails to load: {str(seen.stopped).strip().splitlines()[-1]}"


def _magnitude(trial: Trial) -> float:
    numbers = (each for each in recipes.walk(trial.call) if type(each) is float)
    return max((abs(each) for each in numbers if math.isfinite(each)), default=0.0)
