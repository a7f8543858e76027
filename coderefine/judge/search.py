"""The search for a difference: calls of the changed functions, scenarios, and leads."""

import importlib
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice, zip_longest
from typing import Any

from coderefine.judge import criteria
from coderefine.judge.behaviour import old_inputs, seeds
from coderefine.judge.behaviour.call_search import FEWEST_CALLS, CallSearch
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.corpus import Steering
from coderefine.judge.behaviour.focus import RARE, Focus
from coderefine.judge.behaviour.leads import Leads
from coderefine.judge.behaviour.scenario_search import ScenarioSearch
from coderefine.judge.behaviour.stability import Found
from coderefine.judge.behaviour.strays import stray_difference
from coderefine.judge.coverage import ORIGINAL, PATCHED
from coderefine.judge.criteria import ENOUGH_CALLS, ENOUGH_SCENARIOS, Unreached
from coderefine.judge.explain.counterexamples import aspect_of
from coderefine.judge.inputs.constants import changed_conversions, constants_of, reach
from coderefine.judge.inputs.faults import commands
from coderefine.judge.inputs.keywords import Keywords, keywords_near
from coderefine.judge.inputs.mutate import Mutator
from coderefine.judge.inputs.spelled import enums_in
from coderefine.judge.inputs.trials import Trial
from coderefine.judge.inputs.vary import Varier
from coderefine.judge.inputs.walk import Example, Walker, examples_in
from coderefine.judge.memory import Memory
from coderefine.judge.original import Original
from coderefine.judge.requirements import Requirements
from coderefine.judge.reuse import Reuse
from coderefine.judge.scenarios import Scenarios
from coderefine.judge.scope import Scope
from coderefine.judge.trees.tree import Tree
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.source import names
from coderefine.source.mentions import is_recursive
from coderefine.wire.values import nodes_in

ROUND_CALLS, ROUND_SCENARIOS = 350, 120  # in a round of a search, whose winner is judged again
PRIVATE_CALLS = 100  # of one function
LONG_HISTORIES = 144
PATCH_SCENARIOS = 1200  # where calls cannot speak for the patch, and time allows
# Shares of the time that scenarios leave: for sizes and calls; and once there have been enough.
RESERVE, SPARE = 0.15, 0.6
# Shares of the time that is left: for calls, before scenarios; for each kind of planned variation.
CALLS_FIRST, OPENINGS = 0.2, 0.3
# For a patch that is judged again as part of a sum: a share of the time, and of those shares.
STEP_TIME, IN_A_STEP = 0.5, 0.3
DRAWS, MATCHES = 60, 25

# Hypothesis is slow to import and to draw, so it works while the sandbox does.
_hypothesis = ThreadPoolExecutor(1, "hypothesis")
_DRAWS = "coderefine.judge.inputs.draws"


def _drawn(function: str, *arguments: object) -> "Future[list[Any]]":
    def draw() -> Any:
        draws = importlib.import_module(_DRAWS)
        return getattr(draws, function)(*arguments)

    return _hypothesis.submit(draw)


class Search:
    def __init__(
        self,
        scope: Scope,
        original: Original,
        comparison: Comparison,
        requirements: Requirements,
        options: Options,
        progress: Progress,
    ) -> None:
        self._scope, self._original, self._comparison = scope, original, comparison
        self._requirements, self._options, self._progress = requirements, options, progress
        self._tally = comparison.tally
        old = [edit.old for edit in scope.edits if edit.old]
        new = [edit.new for edit in scope.edits if edit.new]
        loose = [node for change in scope.changes for node in (*change.removed, *change.added)]
        overriding = [each for heir in scope.heirs for each in heir.methods]
        self._constants = constants_of([*old, *new, *scope.subjects[:4], *overriding], loose)
        self._constants.converted = changed_conversions(old, new)
        self._constants.commands = commands(old, new)
        self._constants.old_attributes = names.attributes(
            *(x for y in (*old, *scope.subjects[:4]) for x in reach(y))
        )
        self._is_newly_recursive = any(map(is_recursive, new)) and not any(map(is_recursive, old))
        self._changed = {each.node.name for each in scope.watched}
        self.leads = Leads(
            comparison,
            scope,
            original.catalogue,
            original.probes,
            original.recording.tests_reaching,
        )
        self._examples: list[Example] = []
        self._foci: list[Focus] = []
        self._deadline, self._is_step = 0.0, False
        self.scenarios = Scenarios(scope, original, comparison, self._constants, progress)
        self.is_out_of_time = False

    def _varier(self, mutator: Mutator, keywords: Keywords) -> Varier:
        # A guessed type may mislead, so it is risked only where something could be stale.
        walker = Walker(
            mutator, self._original.catalogue, self._examples, lambda: bool(self._tally.leads)
        )
        writers = self._original.writers
        return Varier(mutator, walker, self._examples, writers, self._changed, keywords)

    def _focus(self, seed: object) -> Focus:
        self._foci.append(focus := Focus(self._requirements, seed))
        return focus

    def unreached(self) -> list[Unreached]:
        return self._requirements.unreached(
            self._tally.reached(ORIGINAL), self._tally.reached(PATCHED)
        )

    def _is_wanting(self) -> bool:
        return bool(self.unreached())

    @property
    def _seconds(self) -> float:
        return self._options.compare_seconds * (STEP_TIME if self._is_step else 1)

    def _share(self, share: float) -> float:
        """The moment when that much of the remaining time will be gone; sooner in a step."""
        now = time.monotonic()
        return now + (IN_A_STEP if self._is_step else 1) * share * (self._deadline - now)

    def _has_time(self) -> bool:
        self.is_out_of_time = time.monotonic() > self._deadline
        self._progress(Event(step=f"comparing behaviour: {self._tally.inputs():,} inputs agree"))
        return not self.is_out_of_time

    def run(
        self,
        ranked_tests: Sequence[str],
        known: old_inputs.Earlier,
        twin: Callable[[], Tree],
        meanwhile: Callable[[], None],
        *,
        final: bool,
    ) -> None:
        """`twin` makes another patched tree. `meanwhile` starts work that a keep will need, as the
        search nears its end."""
        self._is_step = not (final or self._scope.patch.target or self.scenarios.may_calls_suffice)
        self._deadline = time.monotonic() + self._seconds
        self.scenarios.ranked_tests = ranked_tests
        self._comparison.is_hasty = not final
        if not self.scenarios.may_calls_suffice:
            self.scenarios.start()
        self._check_old_inputs(known)
        # Now, since a search adds to the constants.
        reuse = self._reuse(known.corpus) if final else None
        if reuse and reuse.is_worth_trying:
            meanwhile()
            if reuse.settles(twin, self._has_time, self._has_loose_ends):
                return
            # Or the search would count those towards its own, and stop sooner than from cold.
            self._tally.start_over()
            self._deadline = time.monotonic() + self._seconds
            self._check_old_inputs(known)
        self._search(meanwhile, final=final)
        known.rare.add(self._rare())
        if self._has_time() and reuse and not self._comparison.needs_waiver:
            reuse.remember()

    def _check_old_inputs(self, known: old_inputs.Earlier) -> None:
        sources = self.scenarios.sources
        self._comparison.check(self._original.counterexamples[: old_inputs.MAX_KEPT])
        self._comparison.check(list(old_inputs.recalled(known.refutations, sources)))
        self._comparison.check(self.scenarios.given)
        self._comparison.check(list(known.rare.recalled(sources)))

    def _reuse(self, memory: Memory) -> Reuse:
        calls = (x for each in self._original.callers for x in each.recorded)
        objects = (x for each in calls for x in nodes_in(each) if x.tag == "object")
        features = [*self._constants.features(x for each in objects for x in each.names)]
        features += [*self._scope.patch.scenarios, *["recursion"] * self._is_newly_recursive]
        steering = Steering(self._original.tree.key, features, leads=())
        return Reuse(memory, steering, self._comparison, self._requirements, self.scenarios)

    def _has_loose_ends(self) -> bool:
        return self._is_wanting() or any(self.leads.unsettled())

    def _search(self, meanwhile: Callable[[], None], *, final: bool) -> None:
        seed = (self._options.seed, final)
        varier = self._varier(
            Mutator(self._constants, seed), keywords_near(self._scope.watched, ())
        )
        searches = self._first_calls(self._call_searches(varier, seed))
        self.leads.follow(varier)
        if self._tally.leads and self._has_time():
            self._comparison.check(list(seeds.one_after_another([x.caller for x in searches])))
        for each in searches:  # what no small call reaches may lie past a threshold
            if self._is_open():
                self._at_sizes(each)
        if (self.scenarios.are_needed() or self._is_wanting()) and self._has_time():
            self._vary_scenarios(seed, meanwhile, final=final)
        self._last_calls(searches, meanwhile, final=final)
        if self._tally.leads and self._has_time():  # the last calls may have brought one
            self.leads.follow(varier)
            if not self.scenarios.taken:
                self._vary_scenarios(seed, meanwhile, final=final)
        self._comparison.catch_up()

    def _call_searches(self, varier: Varier, seed: object) -> list[CallSearch]:
        callers = [
            x for x in self._original.callers if x.seeds or not (x.is_guessed or x.needs_set_up)
        ]
        callers += [each for _, each in self._original.on_heirs if each.seeds]
        return [
            CallSearch(x, self._comparison, self._constants, varier, self._focus(seed), seed)
            for x in callers
        ]

    def _first_calls(self, searches: Sequence[CallSearch]) -> list[CallSearch]:
        """Returns those that go on, which are the public functions'."""
        until = self._share(1 if self.scenarios.may_calls_suffice else CALLS_FIRST)
        self._known_calls(searches, until)
        self._matches(searches, until)
        # Most faults have shown by now, so it is worth starting on what only a keep needs.
        public = [each for each in searches if each.caller.is_public]
        for each in _until(until, public):
            each.sizes.foresee(is_assuming=bool(self._options.assume))
        self._first_mutations(searches, until)
        for each in _until(until, public):
            each.sizes.begin()
        self._call(public, ROUND_CALLS, until)
        return public

    def _last_calls(
        self, searches: Sequence[CallSearch], meanwhile: Callable[[], None], *, final: bool
    ) -> None:
        # Hypothesis costs as much as 300 calls, and adds little to varying recorded ones.
        unknown = [x for x in searches if final and (not x.caller.recorded or self._is_wanting())]
        draws = {x: x.caller.afford(DRAWS // len(unknown) + 1) for x in unknown}
        drawings = {x: _drawn("draw_calls", x.form, draws[x], self._options.seed) for x in draws}
        for each in _until(self._deadline, searches):
            each.at_new_bounds()
        goal = ENOUGH_CALLS * final
        self._call(searches, goal - sum(draws.values()), self._deadline, meanwhile)
        for each in searches:
            if self._has_time():
                each.finish(drawings[each].result() if each in drawings else [])
        self._top_up(searches, goal)
        for each in _until(self._share(1), searches):
            self._at_sizes(each)

    def _rare(self) -> Iterator[Trial]:
        """One input for each place that had to be reached, and seldom was."""
        reached = {side: self._tally.reached(side) for side in (ORIGINAL, PATCHED)}
        for goal in (x for x in self._requirements.ways if reached[x.side][x.probe] < RARE):
            yield from islice((x for focus in self._foci for x in focus.reaching(goal)), 1)

    def stray_difference(self) -> Found | None:
        reached = map(self._tally.reached, (ORIGINAL, PATCHED))
        goals = self._requirements.missed(*reached)
        parents = [trial for focus in self._foci for trial in focus.nearest_to(goals)]
        return stray_difference(self._comparison, parents, goals)

    def _known_calls(self, searches: Sequence[CallSearch], until: float) -> None:
        for each in searches:
            if self._has_time():
                each.known(is_brief=time.monotonic() > until)

    def _matches(self, searches: Sequence[CallSearch], until: float) -> None:
        """Texts that fit the code's patterns. They need Hypothesis, so plainer inputs go first."""
        patterns, seed = self._constants.patterns, self._options.seed
        drawn = [_drawn("draw_matches", each, MATCHES, seed).result() for each in patterns]
        self._constants.texts += filter(None, chain(*zip_longest(*drawn)))  # each pattern's first
        for each in _until(until, searches) if self._constants.texts else ():
            each.further_edges()

    def _first_mutations(self, searches: Sequence[CallSearch], until: float) -> None:
        for at, each in enumerate(searches):
            if time.monotonic() < until and not self._tally.shares[each.caller].disagrees:
                wave = FEWEST_CALLS if each.caller.is_public else PRIVATE_CALLS
                each.mutations(wave, self._is_wanting, _turn_ends(until, len(searches) - at))

    def _call(
        self,
        searches: Sequence[CallSearch],
        goal: int,
        until: float,
        when_idle: Callable[[], None] = lambda: None,
    ) -> None:
        for at, each in enumerate(searches):
            short = goal // len(searches) - len(self._tally.shares[each.caller].inputs)
            count = max(short, FEWEST_CALLS * self._is_wanting())
            if count > 0 and self._has_time() and time.monotonic() < until:
                deadline = _turn_ends(until, len(searches) - at)
                each.mutations(count, self._is_wanting, deadline, when_idle)

    def _top_up(self, searches: Sequence[CallSearch], goal: int) -> None:
        for each in searches:
            short = goal // len(searches) - len(self._tally.shares[each.caller].inputs)
            if 0 < short <= DRAWS + 1 and self._has_time():  # drawn calls may be old, or outside
                each.mutations(short, lambda: False, self._deadline)

    def _at_sizes(self, search: CallSearch) -> None:
        search.sizes.compare(self._is_wanting)
        search.sizes.past_thresholds(search.corpus, self._is_wanting)
        if self._is_newly_recursive:
            search.nests()

    def _vary_scenarios(self, seed: object, meanwhile: Callable[[], None], *, final: bool) -> None:
        self.scenarios.start()
        self._constants.texts += [each for each in self._comparison.clues if type(each) is str]
        self._constants.ints += [each for each in self._comparison.clues if type(each) is int]
        trials = self.scenarios.take()
        self._examples += [
            x for each in trials for x in examples_in(each, self._comparison.oracle[each])
        ]
        mutator = Mutator(self._constants, seed, is_scenario=True)
        neighbours = self.scenarios.neighbours()
        keywords = keywords_near(self._scope.watched, neighbours)
        varier = self._varier(mutator, keywords)
        search = ScenarioSearch(trials, self._comparison, mutator, varier, self._focus(seed))
        search.known(self._share(OPENINGS))
        search.with_keywords(keywords, self._share(OPENINGS))
        enums = enums_in([*neighbours, *(each.old for each in self._scope.changes)])
        search.respelled(enums, self._share(OPENINGS))
        search.interrupted(self._share(OPENINGS))
        search.in_documents(constants_of(self._scope.watched).strings, self._share(OPENINGS))
        siblings, before = self._original.siblings, self._tally.inputs(scenarios=True)
        search.crossed(siblings, self._share(OPENINGS))
        search.at_length(siblings, LONG_HISTORIES // (1 if final else 4), self._share(OPENINGS))
        # Those hardly vary the data, so they take nothing from the variations that do.
        extra = self._tally.inputs(scenarios=True) - before
        self.leads.follow(varier)
        if self._is_open():
            search.sizes()
        has_calls = self._scope.patch.target or self.scenarios.may_calls_suffice
        goal = ENOUGH_SCENARIOS if has_calls else PATCH_SCENARIOS
        for count in (ENOUGH_SCENARIOS, goal) if final else (ROUND_SCENARIOS,):
            spare = self._seconds * (SPARE if count > ENOUGH_SCENARIOS else RESERVE)
            if count > ENOUGH_SCENARIOS and self._tally.leads:
                until = min(self._share(OPENINGS), self._deadline - spare)
                search.at_length(siblings, 2 * LONG_HISTORIES, until)
            search.explore(count + extra, self._is_open, self._deadline - spare)
            if self._has_time():
                self.leads.follow(varier)
        meanwhile()
        if self._has_time():
            search.sizes()
        search.finish()

    def _is_open(self) -> bool:
        return self._has_time() and self._is_wanting()

    def outcome(self) -> criteria.Search:
        comparison, callers = self._comparison, self._original.callers
        reached, branches = self._original.probes.branches(self._tally.reached(ORIGINAL))
        is_guessed = any(x.is_guessed and x.is_public for x in callers)
        return criteria.Search(
            inputs=self._tally.inputs(),
            has_returned=self._tally.has_returned,
            is_guessed=is_guessed
            and not self._tally.inputs(scenarios=True)
            and all(x.is_guessed for x in callers),
            only_guessed=list(self._only_guessed()),
            is_out_of_time=self.is_out_of_time,
            is_fully_branched=reached == branches,
            obstacle=comparison.oracle.obstacle,
            varies=aspect_of(comparison.varying) if comparison.varying else "",
            vanished=comparison.has_vanished,
            blind_spots=self._tally.blind_spots(),
            unreached=self.unreached(),
            unsettled=[*self.leads.unsettled(), *self._untried_heirs()],
        )

    def _only_guessed(self) -> Iterator[str]:
        """Changed functions that nothing ran but calls with guessed types."""
        original, shares = self._original, self._tally.shares
        guessed = [each for each in original.callers if each.is_guessed]
        known = (x for source, x in shares.items() if source not in guessed and not x.disagrees)
        entered = original.probes.functions(x for each in known for x in each.reached[ORIGINAL])
        unknown = original.probes.functions(x for y in guessed for x in shares[y].reached[ORIGINAL])
        for function in (each.old for each in self._scope.edits if each.old and each.new):
            is_only_guessed = function.id in unknown and function.id not in entered
            if is_only_guessed and not original.recording.tests_reaching([function]):
                yield function.name

    def _untried_heirs(self) -> Iterator[str]:
        for heir, caller in self._original.on_heirs:
            if heir.overrides and not caller.seeds:
                skipped = " and ".join(f"`{each}`" for each in heir.overrides)
                yield f"the patch does not reckon with {skipped}, which `{heir.name}` overrides"


def _until(deadline: float, searches: Sequence[CallSearch]) -> Iterator[CallSearch]:
    return (each for each in searches if time.monotonic() < deadline)


def _turn_ends(until: float, turns: int) -> float:
    now = time.monotonic()
    return now + (until - now) / turns
