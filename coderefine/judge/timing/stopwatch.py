"""Takes timing samples of one size class, or of the workload, in either tree."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Protocol

from coderefine.judge.behaviour.oracle import Oracle
from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.recording import WORKLOAD_PATIENCE, failure_in, workload_request
from coderefine.judge.timing.intervals import FIRST_LOOK
from coderefine.judge.timing.size_classes import SizeClass, pass_of
from coderefine.judge.trees.guests import Guest, Pending, Reply
from coderefine.judge.trees.tree import START_PATIENCE, Role, Tree
from coderefine.judge.verdict import WHOLE_WORKLOAD, HotLine
from coderefine.source.target import Target
from coderefine.wire.messages import (
    ExpectWorkload,
    Heat,
    LookForState,
    Sample,
    State,
    Time,
    Trace,
    WorkloadEnded,
)

PAIRS_OF_GUESTS = 4  # a hash seed alone can bias a timing by a seventh
FIRST_PAIRS = 2  # for the first look; a win that such a bias could explain is measured again
# Seconds of passes in a sample: brief at the first look, where most answers are plain.
FIRST_REPEAT, REPEAT = 0.001, 0.003
LONG_PASS = 0.04  # seconds, with probes; too long to trace the original for state
LONG_RESULTS = 20_000  # characters; these are checked in the first two pairs only
_GROWTH = ((0.35, "constant"), (1.45, "linear"), (2.5, "quadratic"), (math.inf, "cubic or worse"))


class Stopwatch(Protocol):
    size_class: SizeClass

    def get_ready(self, trees: Sequence[Tree], turn: int) -> None:
        """Start that turn's guests side by side."""

    def sample(self, tree: Tree, turn: int, *, once: bool = False) -> Sample:
        """Seconds a call. With `once`, only the first pass in a new process counts."""


def core_for(*, is_threaded: bool) -> int | None:
    """By process id, so that two runs side by side tend to take different cores."""
    return None if is_threaded else os.getpid()


def _failure(tree: Tree, original: Tree, reply: Reply, label: str) -> Refusal:
    what = f"fails while timed on {label} ({failure_in(reply) or 'it misreports'})"
    return (
        Refusal(Code.NOTHING_TO_TIME, why=f"The original {what}")
        if tree is original
        else Refusal(Code.CRASHES, what=what)
    )


class InputWatch:
    def __init__(self, oracle: Oracle, size_class: SizeClass, core: int | None) -> None:
        self.size_class, self._original = size_class, oracle.tree
        passes = [pass_of(each, oracle[each]) for each in size_class.trials]
        self._calls = sum(each.calls for each in passes)
        self._budget = 3 + 60 * sum(
            oracle[x].cost * y.calls for x, y in zip(size_class.trials, passes, strict=True)
        )
        inputs = tuple(replace(each.trial, seconds=self._budget).encoded() for each in passes)
        self._is_long = sum(oracle[each].seconds for each in size_class.trials) > LONG_PASS
        views = (
            x.view for each in size_class.trials for y in oracle[each].moments for x in y.facts
        )
        self._is_costly_to_check = sum(map(len, views)) > LONG_RESULTS
        source = size_class.source
        self._request = Time(
            inputs, tuple(x.untimed for x in passes), source.home, source.site, core
        )

    def role(self, turn: int) -> Role:
        # Collecting the tests costs too much to do four times over.
        pairs = FIRST_PAIRS if self._request.site or turn < FIRST_LOOK else PAIRS_OF_GUESTS
        return Role.at(self._request.site, turn % pairs, is_probed=False)

    def get_ready(self, trees: Sequence[Tree], turn: int) -> None:
        for ready, tree in product((Tree.server, Tree.readiness), trees):
            ready(tree, self.role(turn))

    def sample(self, tree: Tree, turn: int, *, once: bool = False) -> Sample:
        request = self._request._replace(once=once or self._request.once)
        request = request._replace(
            is_checked=not self._is_costly_to_check or turn < 2,
            repeat_for=FIRST_REPEAT if turn < FIRST_LOOK else REPEAT,
        )
        reply = tree.server(self.role(turn)).ask(request, 3 * self._budget + 30)
        sample = reply.first(Sample)
        if not sample or reply.trouble or not 0 < sample.seconds < math.inf:
            raise _failure(tree, self._original, reply, self.size_class.label)
        if sample.is_spent:  # then the other tree must not be timed warm
            self._request = self._request._replace(once=True)
        return sample._replace(seconds=sample.seconds / self._calls)

    def look_for_state(self, trees: tuple[Tree, Tree], smaller: "InputWatch | None" = None) -> None:
        """Decide how far passes may repeat: freely, after a reset, or not at all.

        It holds for both trees, since a first pass is slower than the same code warm. The original
        is not traced if that is slow, or it kept no state on `smaller` inputs: any that it keeps
        here can only count against the patch.
        """
        _, patched = trees
        is_spared = self._is_long or (smaller and smaller._request.stateless)
        traced = [patched] if is_spared else trees
        pending = [
            x.server(self.role(0)).start(LookForState(self._request), 10 * self._budget)
            for x in traced
        ]
        states = [each.result().first(State) or State(True, True) for each in pending]
        *_, of_patch = states
        is_stateless = not any(each.is_left for each in states) and not self._request.site
        self._request = self._request._replace(
            once=of_patch.is_long or any(x.survives for x in states), stateless=is_stateless
        )

    def hot_lines(self, tree: Tree, target: Target) -> tuple[HotLine, ...]:
        request = Trace(self._request, target.file.path, target.first_line, target.last_line)
        rows = tree.server(self.role(0)).ask(request, 10 * self._budget).all(Heat)
        rows = [row for row in rows if target.first_line <= row.line <= target.last_line]
        total, lines = sum(row.seconds for row in rows) or 1.0, target.file.lines
        found = [
            HotLine(x.line, lines[x.line - 1].strip(), x.hits, x.seconds / total) for x in rows
        ]
        return tuple(sorted(found, key=lambda each: -each.share))


def workload_guest(tree: Tree, turn: int) -> Guest:
    return tree.runner(Role(seed=turn % PAIRS_OF_GUESTS, is_probed=False))


def expect_workload(trees: Sequence[Tree]) -> list[Pending]:
    """Start the guests that will be timed, side by side."""
    guests = (workload_guest(x, turn) for turn in range(PAIRS_OF_GUESTS) for x in trees)
    return [each.start(ExpectWorkload(), START_PATIENCE) for each in guests]


class WorkloadWatch:
    """The whole program, imports and all, less the interpreter's start."""

    def __init__(self, original: Tree, core: int | None) -> None:
        self.size_class, self._original = SizeClass(WHOLE_WORKLOAD, (), 0), original
        self._request = workload_request(original.workspace)._replace(core=core)
        self._preloaded: dict[Tree, tuple[str, ...]] = {}

    def charge_for_imports(self, trees: Sequence[Tree]) -> None:
        """A guest has much of the standard library loaded. From now on, a sample pays what its
        tree's imports of that would cost."""
        pending = {x: self.run(x, 0, notes_preloaded=True) for x in trees}
        self._preloaded = {x: self._ended(x, y.result()).preloaded for x, y in pending.items()}

    def run(
        self,
        tree: Tree,
        turn: int,
        *,
        counts_queries: bool = False,
        notes_preloaded: bool = False,
        is_hurried: bool = False,
    ) -> Pending:
        request = self._request._replace(
            counts_queries=counts_queries, notes_preloaded=notes_preloaded, is_hurried=is_hurried
        )
        if counts_queries or notes_preloaded:  # then it is not being timed
            request = request._replace(core=None)
        else:
            request = request._replace(pays_for=self._preloaded.get(tree, ()))
        return workload_guest(tree, turn).start(request, WORKLOAD_PATIENCE)

    def get_ready(self, trees: Sequence[Tree], turn: int) -> None:
        """Nothing: a guest that `expect_workload` has not started does so when it is asked."""

    def sample(self, tree: Tree, turn: int, *, once: bool = False) -> Sample:
        ended = self._ended(tree, self.run(tree, turn).result())
        return Sample(ended.seconds, ended.memory, ended.output)

    def _ended(self, tree: Tree, reply: Reply) -> WorkloadEnded:
        ended = reply.first(WorkloadEnded)
        if not ended or failure_in(reply) or not 0 < ended.seconds < math.inf:
            raise _failure(tree, self._original, reply, self.size_class.label)
        return ended


def growth(small: tuple[float, float], large: tuple[float, float]) -> str:
    """From (length, seconds) at two sizes."""
    (short, quick), (long, slow) = small, large
    power = math.log(slow / quick) / math.log(long / short)
    return next(name for bound, name in _GROWTH if power < bound)
