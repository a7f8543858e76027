"""Runs the patched tree on inputs that the original accepts, refusing at the first difference."""

import math
import operator
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from coderefine.judge.behaviour import compare, excuses
from coderefine.judge.behaviour.compare import Difference, Lead, Rules
from coderefine.judge.behaviour.homes import Homes
from coderefine.judge.behaviour.oracle import NOT_RUN, Limit, Oracle, Running
from coderefine.judge.behaviour.stability import Cause, Found, Stability
from coderefine.judge.behaviour.tally import Tally
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.inputs import recipes
from coderefine.judge.inputs.faults import has_failing_mock
from coderefine.judge.inputs.shrink import shrink
from coderefine.judge.inputs.steps import chained
from coderefine.judge.inputs.trials import Origin, Trial
from coderefine.judge.inputs.views import Seen
from coderefine.judge.trees.tree import Tree
from coderefine.options import Options
from coderefine.wire import observation
from coderefine.wire.observation import Moment, Observation, Raised
from coderefine.wire.values import Value

SHRINK_SECONDS = 5.0
MAX_CHAINED = 40  # earlier calls that a difference may need
MAX_DIFFERENCES = 50  # on one input


class Margin(NamedTuple):
    """How long the patch may take: so many seconds, plus so many times the original's."""

    seconds: float
    factor: int


# So wide that only a patch which is no speed-up at all can run into them.
HASTY, PATIENT = Margin(0.25, 5), Margin(1.5, 20)


class Checked(NamedTuple):
    trial: Trial
    is_equal: bool  # whether the trees' moments were, with nothing to excuse
    seconds: float  # that the patched tree took over it


def limit_for(original: Seen, margin: Margin) -> Limit:
    return Limit(margin.seconds + margin.factor * original.seconds, original.steps)


class Comparison:
    def __init__(
        self,
        oracle: Oracle,
        stability: Stability,
        patched: Tree,
        options: Options,
        homes: Homes,
    ) -> None:
        self.oracle, self._stability, self.patched = oracle, stability, patched
        self._options, self._homes = options, homes
        self.tally = Tally()
        self.is_hasty = False  # whether a long counterexample will do, as in a search's round
        self.checked: dict[str, Checked] = {}  # whether they agreed or not
        self.counterexamples: list[Trial] = []
        self.clues: list[Value] = []  # data on which private code differs
        self.steadied: list[Trial] = []  # written scenarios, less the steps that vary by themselves
        self.varying: Found | None = None
        self.has_vanished = False
        self.is_inexact = False  # whether some difference was excused
        # Differences that a waiver would excuse. The search goes on, to learn if those suffice.
        self._waivers: list[str] = []
        self._waivable: Found | None = None
        self._ahead: dict[tuple[Trial, ...], Running] = {}

    def foresee(self, trials: Iterable[Trial]) -> None:
        """The patch starts on these long ones beside the original. `check` takes each singly."""
        new = (x for x in trials if x.key not in self.tally.patched and (x,) not in self._ahead)
        self._ahead |= {(x,): Running(self.patched, [x], [Limit(HASTY.seconds)]) for x in new}

    def catch_up(self) -> None:
        """Those that were never checked must not run on beside a timing."""
        while self._ahead:
            _, running = self._ahead.popitem()
            running.results()

    def check(
        self, trials: Sequence[Trial], meanwhile: Callable[[], None] = lambda: None
    ) -> list[tuple[Trial, Observation]]:
        """Returns those that were in the domain and agreed, with what the patch did on each.

        `meanwhile` is called while the patch runs them.
        """
        if "fewer-callback-calls" in (*self._options.allow, *self._waivers):
            # A call that may be left out takes its failure with it.
            trials = [each for each in trials if not has_failing_mock(each)]
        trials = [x for x in self.oracle.admit(trials) if not self.tally.shares[x.source].disagrees]
        is_ahead = tuple(trials) in self._ahead and all(self.oracle[x].is_whole for x in trials)
        running = (
            self._ahead.pop(tuple(trials)) if is_ahead else self._start(trials, HASTY, alone=False)
        )
        meanwhile()
        seen = self._completed(trials, running.results(), alone=False)
        agreed, suspects = [], []
        for at, (trial, patched) in enumerate(zip(trials, seen, strict=True)):
            is_equal = operator.eq(*_moments(self.oracle[trial], patched))
            self.checked[trial.key] = Checked(trial, is_equal, patched.spent)
            if patched is NOT_RUN or excuses.lacks_schema(trial, patched):
                continue
            if self._has_crashed(trial, patched):
                continue
            found, leads = self._compared(trial, self.oracle[trial], patched)
            if found.differences:
                suspects.append(found)
                if not self._stability.depends_on_seed:
                    self._examine([suspects.pop()], trials[:at])
            else:
                self.tally.add(trial, found.original, patched, leads)
                agreed.append((trial, patched))
        self._examine(suspects, ())
        return agreed

    def run(self, trials: Sequence[Trial], *, alone: bool = False) -> list[Observation]:
        """What the patch does on these, unjudged. After one that does not finish, none is run."""
        return self._completed(trials, self._run(trials, HASTY, alone=alone), alone=alone)

    def _completed(
        self, trials: Sequence[Trial], found: list[Observation], *, alone: bool
    ) -> list[Observation]:
        for at, trial in enumerate(trials):
            if found[at] is NOT_RUN:
                found[at:] = self._run(trials[at:], HASTY, alone=alone)
            if found[at].stopped in (observation.HUNG, observation.DIED) and not alone:
                (found[at],) = self._run([trial], PATIENT, alone=True)
            if found[at].stopped in (observation.HUNG, observation.DIED, observation.FORGED):
                return found[: at + 1] + [NOT_RUN] * (len(trials) - at - 1)
        return found

    def _run(self, trials: Sequence[Trial], margin: Margin, *, alone: bool) -> list[Observation]:
        return self._start(trials, margin, alone=alone).results()

    def _start(self, trials: Sequence[Trial], margin: Margin, *, alone: bool) -> Running:
        limits = [limit_for(self.oracle[each], margin) for each in trials]
        return Running(self.patched, trials, limits, alone=alone)

    def agrees_on(self, trials: Sequence[Trial]) -> bool:
        """A quick look, which explains nothing and counts as no evidence."""
        pairs = zip(trials, self._run(trials, HASTY, alone=False), strict=True)
        compared = ((x, self._compared(trial, self.oracle[trial], x)) for trial, x in pairs)
        return not any(patched.stopped or found.differences for patched, (found, _) in compared)

    def difference_on(self, trial: Trial, patched: Observation) -> Found | None:
        """Confirmed and shrunk, but neither refused nor counted as evidence."""
        first, _ = self._compared(trial, self.oracle[trial], patched)
        found = self._afresh(trial) if first.differences and not patched.stopped else None
        if not found or found.first.waiver or not self._is_real(found):
            return None
        return self._smallest(found)

    @property
    def needs_waiver(self) -> bool:
        return bool(self._waivable)

    def finish(self) -> None:
        """Refuse now for differences that were only set aside."""
        if self._waivable:
            raise Refusal(Code.NEEDS_WAIVER, found=self._waivable, waivers=tuple(self._waivers))

    def _has_crashed(self, trial: Trial, patched: Observation) -> bool:
        """Refuses if it has, unless the input is private or cannot be built in that tree."""
        names = {each.raised.name: each.raised for each in patched.moments if each.raised}
        if patched.stopped == observation.UNBUILT and excuses.is_private_data(trial):
            return True
        has_ended = patched.stopped not in ("", observation.UNBUILT) or "MemoryError" in names
        if has_ended and not trial.source.is_public:
            self.tally.shares[trial.source].disagrees = True
        elif has_ended:
            self.finish()
            self.counterexamples.append(trial)
            found = Found(trial, self.oracle[trial], patched, [])
            raise Refusal(Code.CRASHES, found=found, what=_how_it_crashed(patched))
        elif (
            "ModuleNotFoundError" in names
            and self.oracle[trial].has_returned
            and not any(x.raised and x.raised.name in names for x in self.oracle[trial].moments)
            and not trial.source.is_scenario
        ):
            raise Refusal(
                Code.IMPORT_FAILS, path=trial.source.home, text=names["ModuleNotFoundError"].message
            )
        return has_ended

    def _compared(
        self, trial: Trial, original: Seen, patched: Observation
    ) -> tuple[Found, set[Lead]]:
        if patched.stopped == observation.UNBUILT:
            kind, _, message = patched.detail.partition(": ")
            patched = Observation((Moment(Raised(kind, message, "", False), (), (), True),))
        old, new = _moments(original, patched)
        rules = Rules(
            self._options.float_tolerance,
            0.0,
            self._homes.is_public,
            self._homes.are_namesakes,
            free=self._stability.free,
            is_fake=self._homes.is_of_tests,
        )
        found = Found(trial, original, patched, [])
        if old != new:
            rules.scale = _magnitude(trial)
            found.differences = self._unexcused(trial, new, compare.differences(old, new, rules))
        hidden = compare.hidden_leads(original.observation, patched) if original.is_whole else set()
        self.is_inexact |= bool(rules.leads or rules.free)
        return found, rules.leads | hidden

    def _unexcused(
        self, trial: Trial, patched: Sequence[Moment], every: Iterable[Difference]
    ) -> list[Difference]:
        found: list[Difference] = []
        for each in excuses.without_aftermath(trial, every):
            if excuses.looks_sooner(trial, each, patched[each.moment]) or excuses.trips_later(
                trial, each
            ):
                break
            self.is_inexact |= each.waiver is not None
            if each.waiver not in (*self._options.allow, *self._waivers):
                found.append(each)
            if len(found) >= MAX_DIFFERENCES:
                break
        return found

    def _afresh(self, trial: Trial) -> Found | None:
        """Both trees on this input alone."""
        if not self.oracle.admit([trial]):
            return None
        running = self._start([trial], PATIENT, alone=True)
        ((original,),) = self.oracle.again([trial])
        (patched,) = running.results()
        if original and original.steps != self.oracle[trial].steps:
            # An earlier input's leavings cut its first run short, and the patch went no further.
            self.oracle.note(trial, original.observation)
            (patched,) = self._run([trial], PATIENT, alone=True)
        if not original or patched.stopped not in ("", observation.UNBUILT):
            return None
        found, _ = self._compared(trial, original, patched)
        return found if found.differences else None

    def _examine(self, suspects: Sequence[Found], earlier: Sequence[Trial]) -> None:
        for found in (each for each in suspects if not each.trial.source.is_public):
            share = self.tally.shares[found.trial.source]
            share.disagrees = True
            share.disagrees_on_real |= found.trial.origin is Origin.REAL
            self.clues += recipes.scalars_in(found.trial.data, 20)
        suspects = [
            x for x in suspects if x.trial.source.is_public and not excuses.lists_the_tree(x)
        ]
        if not self._stability.free:  # the first may show why they all differ
            self._settle(suspects[:1], earlier)
            suspects = suspects[1:]
            if self._stability.free:
                self.check([each.trial for each in suspects])
                return
        self._settle(suspects, earlier)

    def _settle(self, suspects: Sequence[Found], earlier: Sequence[Trial]) -> None:
        self._stability.settle(suspects)
        for found in suspects:
            self.is_inexact |= found.cause is not Cause.PATCH
            if found.cause is Cause.ORDER:
                self.tally.add(found.trial, found.original, found.patched, ())
            elif found.cause is Cause.FREE:
                self.check([found.trial])
            elif found.cause is Cause.PATCH:
                self._investigate(found, earlier)
            elif found.trial.source.is_scenario:  # as it stands, it counts for nothing
                self.steadied += [_steadied(found)] * (found.trial.origin is Origin.REAL)
            elif excuses.is_a_bystanders(found):
                continue
            elif not self.varying and self._afresh(found.trial):  # else an earlier input's doing
                self.varying = found

    def _investigate(self, first: Found, earlier: Sequence[Trial]) -> None:
        trial = first.trial
        found = self._afresh(trial)
        before = [each for each in earlier if each.source is trial.source][-MAX_CHAINED:]
        if not found and before and not trial.source.is_scenario:
            found = self._afresh(chained([*before, trial]))
        is_settled = found and found.trial is trial and _places(found) == _places(first)
        if not found or not (is_settled or self._is_real(found)):
            self.has_vanished |= not found and not trial.source.is_scenario
            if not found and trial.source.is_scenario and trial.origin is Origin.REAL:
                # An earlier input's leavings spoilt it, and it may be all that reaches some line.
                (patched,) = self._run([trial], PATIENT, alone=True)
                self.count_if_alike(trial, self.oracle[trial], patched)
            return
        self._refuse(self._smallest(found), first)

    def count_if_alike(self, trial: Trial, original: Seen, patched: Observation) -> bool:
        if patched.stopped:
            return False
        found, leads = self._compared(trial, original, patched)
        if not found.differences:
            self.tally.add(trial, found.original, patched, leads)
        return not found.differences

    def _is_real(self, found: Found) -> bool:
        self._stability.settle([found])
        return found.cause is Cause.PATCH

    def _refuse(self, found: Found, first: Found) -> None:
        self.counterexamples.append(found.trial)
        if found.first.waiver is None:
            raise Refusal(
                Code.DIFFERS, found=found, is_made_up=first.trial.origin is not Origin.REAL
            )
        self._waivers += dict.fromkeys(each.waiver for each in found.differences if each.waiver)
        self._waivable = self._waivable or found

    def _smallest(self, found: Found) -> Found:
        smaller = self._afresh(self._shrunk(found))
        return smaller if smaller and self._is_real(smaller) else found

    def _shrunk(self, found: Found) -> Trial:
        steps = found.trial.steps[: min(found.first.moment + 1, found.original.steps)]
        trial = found.trial if steps == found.trial.steps else found.trial.varied(steps)
        trial = replace(trial, seconds=min(trial.seconds, 0.05 + 4 * found.original.seconds))
        deadline = time.monotonic() + SHRINK_SECONDS

        def first_failing(trials: list[Trial]) -> Trial | None:
            if time.monotonic() > deadline:
                raise TimeoutError
            for each, patched in self._side_by_side(trials).items():
                again, _ = self._compared(each, self.oracle[each], patched)
                is_alike = again.differences and again.first.waiver == found.first.waiver
                if is_alike and not excuses.lacks_schema(each, patched):
                    seen = again.original
                    return each if seen.is_whole else each.varied(each.steps[: seen.steps])
            return None

        return shrink(trial, first_failing, is_hasty=self.is_hasty)

    def _side_by_side(self, trials: Sequence[Trial]) -> dict[Trial, Observation]:
        """What the patch does on those in the domain. Most are, so it does not wait to be told."""
        keeps_state = bool(self.tally.leads)
        self.oracle.foresee(trials)
        early = dict(
            zip(trials, Running(self.patched, trials, alone=keeps_state).results(), strict=True)
        )
        seen = {each: early[each] for each in self.oracle.admit(trials)}
        cut = [x for x in seen if seen[x].stopped or not self.oracle[x].is_whole]
        return seen | dict(zip(cut, self.run(cut, alone=keeps_state), strict=True))


def _moments(original: Seen, patched: Observation) -> Iterator[tuple[Moment, ...]]:
    sides = (original.observation, patched)
    return (compare.moments_of(x, original.steps, whole=original.is_whole) for x in sides)


def _steadied(found: Found) -> Trial:
    varying = {each.moment for each in found.differences}
    steps = tuple(x for at, x in enumerate(found.trial.steps) if at not in varying)
    return replace(found.trial, steps=steps)


def _places(found: Found) -> list[object]:
    return [(x.moment, x.fact, x.quality) for x in found.differences]


def _how_it_crashed(seen: Observation) -> str:
    words = {
        "": "runs out of memory",
        observation.HUNG: "does not finish where the original does",
        observation.FORGED: "writes to the judge's own channel",
        observation.DENIED: f"{seen.detail}, which is forbidden",
    }
    detail = f" ({seen.detail})" if seen.detail else ""
    return words.get(seen.stopped) or f"ends the interpreter{detail}"


def _magnitude(trial: Trial) -> float:
    numbers = (each for each in recipes.scalars_in(trial.data, 10_000) if type(each) is float)
    return max((abs(each) for each in numbers if math.isfinite(each)), default=0.0)
