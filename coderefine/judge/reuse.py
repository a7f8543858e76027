"""When the last search's inputs can stand in for a new search."""

from collections.abc import Callable

from coderefine.judge.behaviour import corpus
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.corpus import Reach, Steering
from coderefine.judge.behaviour.replay import Replay
from coderefine.judge.coverage import ORIGINAL, PATCHED
from coderefine.judge.memory import Memory
from coderefine.judge.requirements import Requirements
from coderefine.judge.scenarios import Scenarios
from coderefine.judge.trees.tree import Tree


class Reuse:
    def __init__(
        self,
        memory: Memory,
        steering: Steering,
        comparison: Comparison,
        requirements: Requirements,
        scenarios: Scenarios,
    ) -> None:
        """`steering` is this patch's, before any input has shown a lead."""
        self._memory, self._steering, self._comparison = memory, steering, comparison
        self._requirements, self._scenarios = requirements, scenarios
        self._earlier = corpus.recalled(memory)

    @property
    def is_worth_trying(self) -> bool:
        return bool(self._earlier and self._earlier.steering.covers(self._steering))

    def settles(
        self,
        twin: Callable[[], Tree],
        has_time: Callable[[], bool],
        has_loose_ends: Callable[[], bool],
    ) -> bool:
        """Whether all those inputs agree, and what they show would steer a search nowhere new."""
        earlier, scenarios = self._earlier, self._scenarios
        assert earlier

        def may_go_on() -> bool:
            return has_time() and earlier.steering.covers(self._with_leads())

        if earlier.reach.has_scenarios:
            scenarios.start()
        if not Replay(self._comparison, scenarios.sources, twin).run(earlier.batches, may_go_on):
            return False
        if earlier.reach.has_scenarios:
            scenarios.take()
        elif scenarios.are_needed():
            return False
        return not has_loose_ends() and earlier.reach.is_matched_by(self._reach())

    def remember(self) -> None:
        """Keep the inputs of the search that has just ended."""
        corpus.remember(self._memory, self._with_leads(), self._reach(), self._comparison)

    def _with_leads(self) -> Steering:
        return self._steering._replace(leads=self._comparison.tally.all_leads())

    def _reach(self) -> Reach:
        tally = self._comparison.tally
        hits = self._requirements.hits(tally.reached(ORIGINAL), tally.reached(PATCHED), tally.met)
        return Reach(hits, has_scenarios=bool(self._scenarios.taken))
