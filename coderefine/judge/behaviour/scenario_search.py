"""Chooses variations of scenarios, steered by what they reach in changed code."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from typing import TypeVar

from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.focus import Focus, Near
from coderefine.judge.inputs import related
from coderefine.judge.inputs.calls import MEDIUM, SMALL, budget_at
from coderefine.judge.inputs.crossings import crossed
from coderefine.judge.inputs.documents import Documents
from coderefine.judge.inputs.edges import edge_records, emptied, lookalikes, reversals
from coderefine.judge.inputs.keywords import Keywords, with_keywords
from coderefine.judge.inputs.long_histories import LENGTH, LongHistories
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.scale import Scaler, miniature
from coderefine.judge.inputs.scripts import Script
from coderefine.judge.inputs.shapes import Shape
from coderefine.judge.inputs.spelled import Enums, with_other_lists, with_other_members
from coderefine.judge.inputs.steps import earliest, inserted, repeated
from coderefine.judge.inputs.throughout import throughout
from coderefine.judge.inputs.trials import Origin, Trial
from coderefine.judge.inputs.vary import Varier, with_other_data
from coderefine.wire.observation import Observation
from coderefine.wire.values import dumps

BATCH = 14  # variations at one site, which is set up once for them
BATCH_STEPS = 300
MAX_AHEAD, AHEAD_GROWS = 3, 6  # batches
MAX_CORPUS = 60
MAX_SCALED = 3  # scripts
QUICK, SLOW = 0.015, 0.2  # seconds
PLATEAU = 150  # variations without anything new, before coverage counts as having stopped
OPENERS, WORLD_EDITS = 6, 240  # scripts that get every kind of history at once; edits for them all
DOCUMENT_OPENERS, MAX_KEYWORDS, MAX_RESPELLED, MAX_CROSSINGS = 3, 24, 24, 180
SPARSE = 7  # a slow script gets one opening in so many; odd, since steps and data take turns

T = TypeVar("T")


@dataclass(eq=False)
class _Family:
    """A script's variations."""

    seed: Trial
    world: Sequence[str]
    corpus: list[Trial] = field(default_factory=list)
    merit: float = 1.0


class ScenarioSearch:
    def __init__(
        self,
        seeds: Sequence[Trial],
        comparison: Comparison,
        mutator: Mutator,
        varier: Varier,
        focus: Focus,
    ) -> None:
        self._comparison, self._oracle = comparison, comparison.oracle
        self._mutator, self._varier, self._random = mutator, varier, mutator.random
        self._seeds, self._focus = seeds, focus
        self._families: list[_Family] = []
        self._paths: set[object] = set()
        self._reached: set[object] = set()
        self._tried: set[str] = set()
        self._since_growth = self._checked = 0
        self._ahead: deque[tuple[_Family, list[Trial]]] = deque()

    def known(self, deadline: float) -> None:
        # The original runs these while the patch runs the seeds.
        self._oracle.foresee(list(filter(None, map(self._miniature, self._seeds))))
        agreed = self._comparison.check(self._seeds)
        agreed += self._comparison.check(list(self._comparison.steadied))
        for trial, patched in map(self._lighter, agreed):
            survey = self._oracle[trial].observation.survey
            seconds = min(trial.seconds, 0.1 + 5 * self._oracle[trial].seconds)
            family = _Family(replace(trial, seconds=seconds), survey.edits if survey else ())
            self._families.append(family)
            self._learn(family, family.seed, patched)
            family.corpus[:] = [family.seed]
        openers = self._families[:OPENERS]
        self._open([(each, self._openings(each)) for each in openers], deadline)

    def with_keywords(self, offered: Keywords, deadline: float) -> None:
        """Each once, in the first script that can take it; or, where something could be stale,
        at each step of the first few."""
        work, tried = list[tuple[_Family, list[Trial]]](), set[str]()
        for number, family in enumerate(self._families):
            steps = self._steps_that_matter(family)
            every = list(with_keywords(family.seed, steps, offered))
            new = {x: each for x, each in every if x not in tried}
            tried.update(new)
            found = list(new.values())
            if number < OPENERS and self._comparison.tally.leads:
                found += (each for _, each in every if each not in found)
            work += [(family, found[:MAX_KEYWORDS])] * bool(found)
        self._open(work, deadline)

    def respelled(self, enums: Enums, deadline: float) -> None:
        work = []
        for family in self._families[:OPENERS]:
            steps = self._steps_that_matter(family)
            ways = (
                with_other_members(family.seed, steps, enums),
                with_other_lists(family.seed, steps),
            )
            work.append((family, [x for each in ways for x in islice(each, MAX_RESPELLED)]))
        self._open(work, deadline)

    def interrupted(self, deadline: float) -> None:
        seeds = [(each, each.seed) for each in self._families[:OPENERS]]
        work = [(x, self._varier.planned(seed, self._oracle[seed])) for x, seed in seeds]
        self._open(work, deadline)

    def crossed(self, siblings: Sequence[Trial], deadline: float) -> None:
        """Each script goes on with others from its file."""
        others = [*siblings, *(each.seed for each in self._families)]
        families, work = self._families[: 2 * OPENERS], []
        for family in families:
            seed = family.seed
            near = (x for x in others if _file_of(x) == _file_of(seed))
            found = filter(None, (crossed(seed, self._oracle[seed], x) for x in near))
            work.append((family, list(islice(found, MAX_CROSSINGS // len(families)))))
        self._open(work, deadline, sparse=1)

    def at_length(self, siblings: Sequence[Trial], count: int, deadline: float) -> None:
        """So many long histories; or fewer, where the patch keeps no new state."""
        has_leads, openers = bool(self._comparison.tally.leads), self._families[:OPENERS]
        share = count // (1 if has_leads else 3) // max(len(openers), 1)
        scripts, work = [*(each.seed for each in self._families), *siblings], []
        for family in openers:
            near = [x for x in scripts if _file_of(x) == _file_of(family.seed)]
            found = LongHistories(near, self._random).after(
                family.seed, self._oracle[family.seed], has_leads=has_leads
            )
            work.append((family, islice(found, share // (1 if self._is_quick(family) else 3))))
        self._open(work, deadline, sparse=1)

    def in_documents(self, words: Sequence[str], deadline: float) -> None:
        """`words` are the strings in the original's code."""
        files = {
            x.source.file.path: x.source.file for x in self._seeds if isinstance(x.source, Script)
        }
        documents = Documents(files.values())
        seeds = [(each, each.seed) for each in self._families]
        ways = [
            [(x, documents.grafts(seed)) for x, seed in seeds],
            [(x, _with_lookalikes(seed, self._mutator.constants.libraries)) for x, seed in seeds],
        ]
        if self._comparison.tally.leads:  # only then can anything be stale
            ways.append([(x, documents.plantings(y, self._oracle[y], words)) for x, y in seeds])
        for way in ways:
            found = ((family, list(trials)) for family, trials in way)
            work = ((family, trials) for family, trials in found if trials)
            self._open(list(islice(work, DOCUMENT_OPENERS)), deadline)

    def _open(
        self, work: Sequence[tuple[_Family, Iterable[Trial]]], deadline: float, sparse: int = SPARSE
    ) -> None:
        """A batch of each in turn, so that if time runs out, none has had it all."""
        queues = [
            _batches(family, islice(trials, 0, None, 1 if self._is_quick(family) else sparse))
            for family, trials in work
        ]
        batches = _in_turn(queues)
        ahead: deque[tuple[_Family, list[Trial]]] = deque()
        while time.monotonic() < deadline:
            for family, trials in islice(batches, 1 + self._head_start - len(ahead)):
                self._oracle.foresee(trials)
                ahead.append((family, trials))
            if not ahead:
                return
            self._check(*ahead.popleft())

    @property
    def _head_start(self) -> int:
        """How many batches the original runs ahead, since scripts differ much in cost. Few at
        first, when a difference is likely, and confirming it would have to wait for them."""
        return min(MAX_AHEAD, 1 + self._checked // AHEAD_GROWS)

    def _steps_that_matter(self, family: _Family) -> int:
        """Up to the last that runs changed code."""
        return 1 + max(self._oracle[family.seed].touched, default=-1)

    def _is_quick(self, family: _Family) -> bool:
        return self._oracle[family.seed].seconds < 3 * QUICK

    def _weight(self, family: _Family) -> float:
        """Slow scripts, and those of private code, get less."""
        share = 1 if family.seed.source.is_public else 0.3
        return family.merit * share * (1 if self._is_quick(family) else 0.05)

    def _miniature(self, trial: Trial) -> Trial | None:
        if not self._oracle.knows(trial) or self._oracle[trial].seconds < QUICK:
            return None
        data = miniature(trial.data)
        small = replace(trial.varied(None, data.fields), is_surveyed=True)
        return small if dumps(data) != trial.data_key else None

    def _lighter(self, agreed: tuple[Trial, Observation]) -> tuple[Trial, Observation]:
        """A slow script, such as the workload, is varied at a smaller size if it has one."""
        trial, _ = agreed
        small = self._miniature(trial)
        for each, patched in self._comparison.check([small] if small else []):
            if self._oracle[each].is_whole and self._oracle[each].touched:
                return each, patched
        return agreed

    def _openings(self, family: _Family) -> Iterator[Trial]:
        trial, constants = family.seed, self._mutator.constants
        seen = self._oracle[trial]
        share = WORLD_EDITS // min(len(self._families), OPENERS)
        world = self._random.sample(list(family.world), min(len(family.world), share))
        compared = seen.observation.survey.comparisons if seen.observation.survey else ()
        edges = list(islice(edge_records(trial.data, trial.form, constants), 400))
        records = chain(
            islice(emptied(trial.data, trial.form), 4),
            islice(reversals(trial.data), 6),
            islice(throughout(trial.data, trial.form), 10),
            islice(related.crowded(trial.data, constants), 8),
            islice(filter(Shape([trial.form]).holds, related.false_starts(trial.data)), 4),
            self._random.sample(edges, min(len(edges), 20)),
            islice(related.at_bounds(trial.data, compared), 12),
            islice(related.with_entries(trial.data, trial.form, seen.observation.survey), 12),
        )
        varied = (trial.varied(None, each.fields) for each in records)
        pairs = zip_longest(self._varier.histories(trial, seen, world), varied)
        return chain(filter(None, chain.from_iterable(pairs)), self._overwriting(trial))

    def _overwriting(self, trial: Trial) -> Iterator[Trial]:
        """What the script adds to a table may replace an entry that was looked up before."""
        seen = self._oracle[trial]
        for at in seen.touched[-1:] if self._comparison.tally.leads else ():
            early = inserted(trial, earliest(trial, at), repeated(trial, at))
            records = related.with_entries(trial.data, trial.form, seen.observation.survey)
            yield from (early.varied(None, each.fields) for each in islice(records, 12))

    def _learn(self, family: _Family, trial: Trial, patched: Observation) -> None:
        seen = self._oracle[trial]
        reached = {*(("old", x) for x in seen.reached), *(("new", x) for x in patched.reached)}
        is_growth = not reached <= self._reached
        self._since_growth = 0 if is_growth else self._since_growth + 1
        family.merit += 2 * is_growth
        path = (family, frozenset(reached))
        is_lucky = seen.is_whole and self._random.random() < 0.1
        is_short = len(trial.steps) < len(family.seed.steps) + LENGTH // 2
        is_fit = seen.touched and seen.seconds < trial.seconds and (is_short or is_growth)
        if is_fit and (path not in self._paths or is_lucky):
            family.corpus.append(trial)
            del family.corpus[1 : 1 + (len(family.corpus) > MAX_CORPUS)]
        if is_fit and self._is_quick(family):
            self._focus.note(trial, seen.observation, patched)
        self._paths.add(path)
        self._reached |= reached

    def _check(self, family: _Family, trials: list[Trial]) -> None:
        self._tried.update(each.key for each in trials)
        self._checked += 1
        for trial, patched in self._comparison.check(trials):
            self._learn(family, trial, patched)

    def _variation(self, family: _Family, near: Near | None) -> Trial | None:
        if near and (met := self._focus.meeting(near)):
            return near.trial.varied(None, met.fields)
        parents = self._random.choice((family.corpus, family.corpus[-4:], [family.seed]))
        parent = near.trial if near else self._random.choice(parents)
        if parent.data.names and self._random.random() < 0.5:
            return with_other_data(parent, self._mutator, parent.form)
        trial = self._varier.vary(parent, self._oracle[parent], family.world)
        is_compound = trial and trial.data.names and self._random.random() < 0.25
        return with_other_data(trial, self._mutator, trial.form) if trial and is_compound else trial

    def _batch(self) -> tuple[_Family, list[Trial]] | None:
        shares = self._comparison.tally.shares
        families = [x for x in self._families if x.merit and not shares[x.seed.source].disagrees]
        if not families:
            return None
        near = self._focus.pick(BATCH)
        own = [each for each in families if near and each.seed.source is near.trial.source]
        (family,) = own[:1] or self._random.choices(families, list(map(self._weight, families)))
        found = (self._variation(family, near if own else None) for _ in range(4 * BATCH))
        varied = map(self._varier.in_any_setting, filter(None, found))
        trials = list(islice((x for x in varied if x.key not in self._tried), BATCH))
        family.merit *= bool(trials or own)
        self._tried.update(each.key for each in trials)
        self._oracle.foresee(trials)
        return family, trials

    def explore(self, count: int, is_wanting: Callable[[], bool], deadline: float) -> None:
        """Until so many have agreed, nothing is wanting, and coverage has stopped growing."""
        tally, ahead = self._comparison.tally, self._ahead
        for _ in range(10 * count // BATCH):
            done = tally.inputs(scenarios=True)
            is_enough = done >= count and self._since_growth >= PLATEAU
            is_steered = is_wanting()  # then each batch should learn from the last
            if time.monotonic() > deadline or (is_enough and not is_steered):
                break
            for _ in range(1 + (1 if is_steered else self._head_start) - len(ahead)):
                ahead.extend(filter(None, [self._batch()]))
            if not ahead:
                break
            self._check(*ahead.popleft())

    def finish(self) -> None:
        """Wait for what the original has begun, which must not run beside a timing."""
        self._oracle.admit([x for _, trials in self._ahead for x in trials])

    def sizes(self) -> None:
        constants = self._mutator.constants
        for family in self._families[:MAX_SCALED]:
            for size in sorted({SMALL, MEDIUM, *(x + 1 for x in constants.sizes[-2:])}):
                trials = scaled(family.seed, size, constants.strings)
                if not self._comparison.check(trials) or any(
                    self._oracle[x].seconds > SLOW for x in self._oracle.admit(trials)
                ):
                    break


def _file_of(trial: Trial) -> str:
    return trial.source.file.path if isinstance(trial.source, Script) else ""


def _with_lookalikes(trial: Trial, libraries: Collection[str]) -> Iterator[Trial]:
    return (trial.varied(None, x.fields) for x in lookalikes(trial.data, trial.form, libraries))


def _in_turn(queues: Iterable[Iterator[T]]) -> Iterator[T]:
    """Each is made only when it is due, while the guests are busy with those before it."""
    waiting = deque(queues)
    while waiting:
        queue = waiting.popleft()
        for each in islice(queue, 1):
            yield each
            waiting.append(queue)


def _batches(family: _Family, trials: Iterator[Trial]) -> Iterator[tuple[_Family, list[Trial]]]:
    """Long histories come a few at a time, or the patch would wait while the original runs all."""
    batch: list[Trial] = []
    for trial in trials:
        batch.append(trial)
        if len(batch) == 2 * BATCH or sum(len(each.steps) for each in batch) > BATCH_STEPS:
            yield family, batch
            batch = []
    yield from [(family, batch)] * bool(batch)


def scaled(trial: Trial, size: int, keep: Sequence[str]) -> list[Trial]:
    scaler = Scaler(trial.data, trial.form, set(keep))
    records = filter(None, (scaler.scaled(size, mode) for mode in ("fresh", "repeated")))
    grown = (trial.varied(None, each.fields) for each in records)
    return [replace(each, origin=Origin.SCALED, seconds=budget_at(size)) for each in grown]
