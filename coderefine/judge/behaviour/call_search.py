"""Chooses one function's calls: known ones, mutations steered by coverage, then large ones."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product
from random import Random

from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.focus import Focus
from coderefine.judge.behaviour.seeds import EXAMPLES
from coderefine.judge.behaviour.sizes import Sizes
from coderefine.judge.criteria import CLOSURE_CALLS
from coderefine.judge.inputs import related
from coderefine.judge.inputs.adjacency import Adjacency, EdgeList, adjacencies_in
from coderefine.judge.inputs.calls import USUAL_CALL, Caller
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.edges import edge_records, lookalikes
from coderefine.judge.inputs.graphs import Graph
from coderefine.judge.inputs.mutate import CannotDraw, Mutator
from coderefine.judge.inputs.steps import chained
from coderefine.judge.inputs.throughout import throughout
from coderefine.judge.inputs.trials import FEWEST_ITEMS, RESULT, Origin, Trial
from coderefine.judge.inputs.vary import Varier
from coderefine.source.mentions import is_recursive
from coderefine.wire.observation import CLOSURE, ERROR, VARIABLE, Observation
from coderefine.wire.values import Node

WAVE_SECONDS = 3.0  # a slow function gets fewer inputs, and the evidence says how many
FEWEST_CALLS = 120  # of one public function
MAX_CORPUS, MAX_POOL, MAX_MISSES = 300, 400, 300
EDGE_INPUTS, RELATED_INPUTS, REWIRINGS, WORLD_EDITS = 200, 60, 48, 24
TABLE_INPUTS, LONG_HISTORY, GRAFTS = 240, 260, 12
GRAPH_SEEDS = 40  # recorded calls in which a graph is looked for
WITH_HISTORY, WITH_HISTORY_IF_STATEFUL = 0.12, 0.4
PURE_CHAINS = 0.25  # the share of chains of calls that a function without state still gets
LUCKY = 16  # one call in so many joins the corpus though it takes no new path
ALIASED = 0.08  # the share of calls in which one argument is made another's twin
PLANNED_BATCH, FIRST_BATCH, BATCH, POOL_BATCH = 30, 40, 100, 200
SMALL_CALL, CHAINED_CALL = 400, 300  # characters of a recipe
QUICK = 0.02  # seconds


class CallSearch:
    def __init__(
        self,
        caller: Caller,
        comparison: Comparison,
        constants: Constants,
        varier: Varier,
        focus: Focus,
        seed: object,
    ) -> None:
        self.caller, self._comparison, self._oracle = caller, comparison, comparison.oracle
        self._constants, self._varier, self._focus = constants, varier, focus
        self.form, _ = caller.form_for(constants)
        self._mutator = Mutator(constants, (seed, caller.id))
        self._corpus: list[Trial] = []
        self._paths: set[tuple[frozenset[int], frozenset[int]]] = set()
        self._tried: set[str] = set()
        self._world: list[str] = []
        self._has_state = False  # whether any call of the original left or held some
        self._has_bounds = False  # whether changed code compares an input's numbers
        lightest = min((len(each.data_key) for each in caller.seeds), default=0)
        self._usual_weight = max(USUAL_CALL, 2 * lightest)
        # It runs no changed code itself, but the object that it returns may.
        made = [self._oracle[each] for each in caller.seeds[:EXAMPLES]]
        self._is_a_factory = bool(made) and all(
            not x.touched and any(y.place == RESULT for y in x.objects(1)) for x in made
        )
        self.sizes = Sizes(caller, comparison, constants, self.form)

    def _trials(self, calls: Iterator[Node] | Sequence[Node]) -> list[Trial]:
        quick = filter(self.caller.pace.is_quick, calls)
        return [self.caller.trial(each, form=self.form) for each in quick]

    def check(self, trials: list[Trial], meanwhile: Callable[[], None] = lambda: None) -> int:
        """Returns how many agreed."""
        self._tried.update(each.key for each in trials)
        agreed = self._comparison.check(trials, meanwhile)
        for trial, patched in agreed:
            seen = self._oracle[trial]
            self._has_state = self._has_state or _shows_state(trial, seen.observation)
            path = (seen.reached, frozenset(patched.reached))
            # A few ordinary ones too, so that changes can build on each other.
            is_lucky = seen.has_returned and len(trial.key) % LUCKY == 0
            is_plain = (
                len(trial.steps) == 1 + len(self.caller.uses) and seen.seconds < self.caller.budget
            )
            if is_plain and trial.origin is not Origin.SCALED:
                self._focus.note(trial, seen.observation, patched)
            if (
                (path not in self._paths or is_lucky)
                and is_plain
                and len(self._corpus) < MAX_CORPUS
            ):
                self._paths.add(path)
                self._corpus.append(trial)
        return len(agreed)

    def _foreseen(self, trials: list[Trial]) -> list[list[Trial]]:
        """In batches, so that the patch can run one while the original runs the next."""
        batches = [trials[at : at + PLANNED_BATCH] for at in range(0, len(trials), PLANNED_BATCH)]
        for batch in batches:
            self._oracle.foresee(batch)
        return batches

    def _check_in_batches(self, trials: list[Trial]) -> None:
        for batch in self._foreseen(trials):
            self.check(batch)

    def known(self, *, is_brief: bool) -> None:
        caller = self.caller
        if is_brief:
            self.check(caller.seeds)
            return
        # An endless result is followed past any size that the code names.
        items = max([FEWEST_ITEMS, *(size + 1 for size in self._constants.sizes)])
        surveyed = [
            replace(x, is_surveyed=True, least_items=items) for x in self._representatives()
        ]
        edges = self._edges()
        batches = self._foreseen(edges)
        self._oracle.foresee(surveyed)
        for batch in (caller.seeds, *batches):
            self.check(batch)
        self.sizes.just_past_new()
        self._around(self._oracle.admit(surveyed))
        self._rewirings()
        self._with_lookalikes()
        for start in range(0, len(caller.pool), POOL_BATCH):
            self.check(caller.pool[start : start + POOL_BATCH])

    def further_edges(self) -> None:
        """Those that the constants have brought since `known`."""
        self._check_in_batches([each for each in self._edges() if each.key not in self._tried])

    def _representatives(self) -> list[Trial]:
        """A few small calls that take different paths."""
        small = sorted(self.caller.seeds, key=lambda each: len(each.data_key) > SMALL_CALL)
        paths = {self._oracle[each].reached: each for each in reversed(small)}
        return sorted(paths.values(), key=lambda each: -len(self._oracle[each].reached))[:4]

    def _edges(self) -> list[Trial]:
        chosen, calls = self._representatives(), list[Node]()
        for trial in chosen:
            found = list(islice(edge_records(trial.data, self.form, self._constants), 600))
            room = self.caller.afford(EDGE_INPUTS) // len(chosen) // (10 if trial.size > 60 else 1)
            calls += Random(0).sample(found, min(room, len(found)))
        for trial in chosen if is_recursive(self.caller.target) else ():
            calls += islice(related.wrapped(trial.data, self._constants), RELATED_INPUTS)
        grafts = (x for trial in chosen for x in related.grafted(trial.data, self.form))
        calls += islice(grafts, self.caller.afford(GRAFTS))
        kin = (related.related_records(x.data, self.form, self._constants) for x in chosen)
        return self._trials(
            [*calls, *islice(chain.from_iterable(kin), self.caller.afford(RELATED_INPUTS))]
        )

    def _around(self, surveyed: list[Trial]) -> None:
        """Histories, and bounds that are met exactly."""
        trials: list[Trial] = []
        for trial in sorted(surveyed, key=lambda each: max(QUICK, self._oracle[each].seconds))[:3]:
            seen = self._oracle[trial]
            edits = list(seen.observation.survey.edits) if seen.observation.survey else []
            self._world += edits
            some = Random(0).sample(edits, min(len(edits), self.caller.afford(WORLD_EDITS)))
            base = replace(trial, seconds=max(self.caller.budget, 4 * seen.seconds))
            if not trials or seen.seconds < QUICK:
                trials += self._varier.histories(base, seen, some)
                trials += self._varier.planned(base, seen)
                twins = map(self._trials, related.colliding(trial.data, self._constants))
                trials += (chained(each, ["instance"]) for each in twins if each)
        self._check_in_batches(trials)
        self._meet_bounds(surveyed)
        self._look_up(surveyed[:2])

    def _with_lookalikes(self) -> None:
        libraries, room = self._constants.libraries, self.caller.afford(RELATED_INPUTS)
        found = (lookalikes(x.data, self.form, libraries) for x in self._representatives()[:2])
        calls = [x for each in found for x in islice(each, room)]
        changed = (x for each in self._representatives() for x in throughout(each.data, self.form))
        self.check(self._trials([*calls, *islice(changed, room)]))

    def _meet_bounds(self, surveyed: list[Trial]) -> None:
        calls, cut = list[Node](), list[Node]()
        for trial, patched in self._comparison.check(surveyed):
            surveys = filter(None, (self._oracle[trial].observation.survey, patched.survey))
            compared = [each for survey in surveys for each in survey.comparisons]
            calls += list(islice(related.at_bounds(trial.data, compared), 30))
            cut += islice(
                (x for each in compared[:2] for x in related.resized(trial.data, each)), 12
            )
        self._has_bounds = self._has_bounds or bool(calls)
        self._check_in_batches(self._trials([*calls, *cut][: self.caller.afford(300)]))

    def _look_up(self, surveyed: list[Trial]) -> None:
        for trial in surveyed:
            survey = self._oracle[trial].observation.survey
            calls = related.with_entries(trial.data, self.form, survey)
            # In batches, so that the pace can learn which numbers are too large.
            for _ in range(1 + self.caller.afford(TABLE_INPUTS) // FIRST_BATCH // len(surveyed)):
                self.check(self._trials(list(islice(calls, FIRST_BATCH))))

    def _rewirings(self) -> None:
        """Cycles are in the domain only if the original gets out of every one."""
        tables = islice(adjacencies_in(each.data for each in self.caller.seeds[:GRAPH_SEEDS]), 1)
        graphs: list[Graph | Adjacency | EdgeList] = [*self.caller.graphs, *tables]
        for graph, is_cyclic in product(graphs, (False, True)):
            trials = self._trials(graph.calls(self.caller.afford(REWIRINGS), 0, cyclic=is_cyclic))
            few = (trials[at : at + 4] for at in range(0, len(trials), 4))
            if not is_cyclic or all(
                self._oracle.admit(x) and all(map(self._oracle.knows, x)) for x in few
            ):
                self.check(trials)

    def _call(self) -> Node:
        if near := self._focus.pick():
            met = self._focus.meeting(near)
            return met or self._mutator.mutate_record(near.trial.data, self.form)
        random = self._mutator.random
        roll = random.random()
        parents = (
            self.caller.seeds if roll < 0.35 else self._corpus[-5:] if roll > 0.9 else self._corpus
        )
        if parents and not 0.35 < roll < 0.5:
            call = self._mutator.mutate_record(random.choice(parents).data, self.form)
        else:
            call = self._mutator.draw_record(self.form)
        twins = list(related.aliased(call, self.form)) if random.random() < ALIASED else []
        return random.choice(twins) if twins else call

    def _with_history(self) -> Trial | None:
        random = self._mutator.random
        parent = random.choice(self._corpus)
        if self._is_a_factory:
            return self._varier.after_walk(parent, self._oracle[parent], 0)
        if random.random() < 0.5:
            return self._varier.vary(parent, self._oracle[parent], self._world)
        # State that nobody watches outlives an input, so inputs that share a process are a chain.
        if not (self._has_state or self._comparison.tally.leads) and random.random() > PURE_CHAINS:
            return None
        calls = [parent.data]
        for _ in range(random.choice((1, 3, 7))):
            calls.append(self._mutator.mutate_record(random.choice(calls), self.form))
        trials = self._trials(calls)
        return chained(trials, ["instance"] * (random.random() < 0.7)) if trials else None

    def _is_too_heavy(self, trial: Trial) -> bool:
        """A call as large as a workload's costs hundreds of a test's, so few are kept."""
        excess = len(trial.data_key) / self._usual_weight
        return excess > 1 and self._mutator.random.random() > excess**-2

    def _made(self, is_wanting: Callable[[], bool]) -> Iterator[Trial]:
        misses = 0
        while misses < MAX_MISSES:  # else the domain is small, and used up
            misses += 1
            is_stateful = self._comparison.tally.leads or self._is_a_factory
            share = WITH_HISTORY_IF_STATEFUL if is_stateful else WITH_HISTORY
            try:
                has_history = self._corpus and self._mutator.random.random() < share
                trials = [self._with_history()] if has_history else self._trials([self._call()])
            except CannotDraw:
                continue
            varied = map(self._varier.in_any_setting, filter(None, trials))
            for trial in (each for each in varied if each.key not in self._tried):
                if self._is_too_heavy(trial) and not is_wanting():
                    continue
                self._tried.add(trial.key)
                misses = 0
                yield trial

    def mutations(
        self,
        count: int,
        is_wanting: Callable[[], bool],
        deadline: float,
        when_idle: Callable[[], None] = lambda: None,
    ) -> None:
        """Until `count` more inputs have agreed, or longer while something is unreached.

        `when_idle` is called as the last of them run, which leave a core free.
        """
        made, caller = self._made(is_wanting), self.caller
        deadline = min(deadline, time.monotonic() + WAVE_SECONDS)
        done = offered = 0

        # The patch runs one batch while the original runs the next, and a third is being made.
        batches: deque[list[Trial]] = deque()

        def add_batch() -> None:
            short = count * (1 + is_wanting()) - done - sum(map(len, batches))
            size = caller.afford(max(20, min(BATCH if offered else FIRST_BATCH, short + 10)))
            if short > 0 and (trials := list(islice(made, size))):
                self._oracle.foresee(trials)
                batches.append(trials)
            else:
                when_idle()

        while offered < 12 * count and (time.monotonic() < deadline or not offered):
            for _ in range(2 - len(batches)):
                add_batch()
            if not batches:
                return
            done += self.check(next(iter(batches)), add_batch)
            trials = batches.popleft()
            offered += len(trials)
            caller.pool += self._oracle.admit(trials)[: max(0, MAX_POOL - len(caller.pool))]

    def at_new_bounds(self) -> None:
        """With what the corpus has gained since the first calls."""
        if self._has_bounds:
            self._meet_bounds(self._oracle.surveyed(self._corpus[-self.caller.afford(10) :]))

    def finish(self, drawn: Sequence[Node]) -> None:
        self._check_in_batches(self._trials(drawn))
        self._in_other_worlds()
        self._closures()
        self._long_history()

    def _long_history(self) -> None:
        """So many calls that a cache of a usual size is full, and then the first again."""
        calls = [
            x for x in self.caller.pool if len(x.steps) == 1 and len(x.data_key) < CHAINED_CALL
        ]
        has_state = self._has_state or self._comparison.tally.leads  # its size alone is no lead
        if has_state and len(calls) > LONG_HISTORY // 2:
            self._comparison.check([chained([*calls[:LONG_HISTORY], *calls[:3]], ["instance"])])

    def _closures(self) -> None:
        """A function that changed code makes is a blind spot until enough inputs have called it."""
        if any(each.why == CLOSURE for each in self._comparison.tally.blind_spots()):
            calls = self._mutator.random.choices(
                self.corpus, k=4 * CLOSURE_CALLS * bool(self.corpus)
            )
            called = (self._varier.closure_called(each, self._oracle[each]) for each in calls)
            self.check(list(filter(None, called)))

    def _in_other_worlds(self) -> None:
        """The first calls are small, and their results may not depend on what they read."""
        pick = self._mutator.random.choice
        calls = [x for x in self.caller.pool if len(x.steps) == 1 + len(self.caller.uses)]
        count = self.caller.afford(WORLD_EDITS) if calls and self._world else 0
        edited = (
            self._varier.again_after_edit(pick(calls), pick(self._world)) for _ in range(count)
        )
        self.check(list(edited))

    def nests(self) -> None:
        deep = (each for trial in self._representatives() for each in related.nested(trial.data))
        self._comparison.check(
            [self.caller.trial(each, Origin.SCALED, 2.0, self.form) for each in deep]
        )

    @property
    def corpus(self) -> list[Trial]:
        return [*self._corpus[::-1], *self.caller.pool]


def _shows_state(trial: Trial, seen: Observation) -> bool:
    effects = (x for each in seen.moments for x in each.facts if x.kind not in (VARIABLE, ERROR))
    return bool(seen.hidden or seen.reads) or "instance" in trial.data.names or any(effects)
