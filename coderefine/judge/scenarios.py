"""The scenarios that a patch has, and whether calls alone can speak for it."""

from collections.abc import Sequence
from functools import cached_property

from coderefine.judge.behaviour import seeds
from coderefine.judge.behaviour.call_search import FEWEST_CALLS
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.coverage import ORIGINAL
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.scripts import Script
from coderefine.judge.inputs.trials import Source, Trial
from coderefine.judge.original import MAX_NEIGHBOURS, Original
from coderefine.judge.scope import Scope
from coderefine.judge.trees.tree import Role
from coderefine.judge.verdict import Dropped
from coderefine.progress import Event, Progress
from coderefine.project.paths import is_source
from coderefine.source import state
from coderefine.source.files import SourceFile
from coderefine.wire import observation


class Scenarios:
    def __init__(
        self,
        scope: Scope,
        original: Original,
        comparison: Comparison,
        constants: Constants,
        progress: Progress,
    ) -> None:
        self._scope, self._original, self._comparison = scope, original, comparison
        self._constants, self._progress = constants, progress
        self.ranked_tests: Sequence[str] = ()
        self.taken: list[Trial] = []
        self.dropped: tuple[Dropped, ...] | None = None

    @cached_property
    def may_calls_suffice(self) -> bool:
        """Whether the patch is one public function, all of whose real calls can be made again."""
        callers, watched = self._original.callers, self._scope.watched
        is_whole = all(
            x.is_public and x.seeds and not (x.is_partly_recorded or x.is_guessed) for x in callers
        )
        # A call is recorded behind its decorators, and a constructor's is not timed.
        is_direct = all(x.is_timed and not x.is_wrapped for x in callers)
        return len(watched) == len(callers) == 1 and is_whole and is_direct

    def are_needed(self) -> bool:
        """Direct calls know nothing of the order of calls, or of what tests set up."""
        oracle, tally = self._comparison.oracle, self._comparison.tally
        callers = self._original.callers
        seeds_seen = (oracle[x].observation for each in callers for x in each.seeds)
        is_worldly = any(each.queries or each.reads for each in seeds_seen)
        spots = (x for each in tally.shares.values() for _, x in each.blind_spots)
        has_closures = any(each.why == observation.CLOSURE for each in spots)
        is_lazy = any(each.uses for each in callers)
        is_unvaried = any(each.has_unvaried_data for each in callers)
        reached, branches = self._original.probes.branches(tally.reached(ORIGINAL))
        is_partial = is_unvaried or reached < branches  # no call fills a table as a test does
        has_state = tally.leads or any(map(state.written, self._scope.watched))
        is_unusual = bool(has_state) or is_worldly or has_closures or is_lazy or is_partial
        return (
            not self.may_calls_suffice
            or is_unusual
            or bool(self.given)
            or tally.inputs() < FEWEST_CALLS
        )

    @cached_property
    def given(self) -> list[Trial]:
        """Those that came with the patch."""
        sources = set(self._scope.patch.scenarios)
        trials, self.dropped = self._original.given(self._scope.patch.scenarios)
        if lost := len(self.dropped):
            why = "they look below the surface, fail on the original, or do not reach the patch"
            self._progress(Event(note=f"Left out {lost} of {len(sources)} scenarios: {why}."))
        return trials

    def start(self) -> None:
        """Both trees begin to collect the tests."""
        original, patched = self._original, self._comparison.patched
        patched.collect = original.choose_tests(self.ranked_tests)
        if patched.collect.tests:
            for tree in (original.tree, patched):
                tree.server(Role(has_tests=True))

    def take(self) -> list[Trial]:
        """As they were written. `start` comes first."""
        written, clues = [*self.given, *self._original.scenarios], self._comparison.clues
        self.taken = seeds.with_shapes(written, self._constants, clues)
        return self.taken

    def neighbours(self) -> list[SourceFile]:
        """The modules that they import."""
        modules = self._scope.modules
        scripts = (x.source.file.path for x in self.taken if isinstance(x.source, Script))
        near = sorted({x for path in set(scripts) for x in modules.imported_by(path)})
        return list(map(modules.file, [*filter(is_source, near)][:MAX_NEIGHBOURS]))

    def sources(self, of_scenarios: bool) -> Sequence[Source]:
        """Those that an old input may be of."""
        if not of_scenarios:
            return [*self._original.callers, *(each for _, each in self._original.on_heirs)]
        self.start()
        return [each.source for each in (*self._original.scenarios, *self.given)]
