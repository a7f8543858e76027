"""Propose, judge, critique, refine: the search for one step of a climb."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from random import Random
from typing import Protocol

from coderefine.errors import InvalidCandidate
from coderefine.judge.verdict import Verdict
from coderefine.model.protocol import ModelError, NotRecorded, OutOfTime, PromptTooLong
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.refine import critique, feedback, search
from coderefine.refine.budget import Budget
from coderefine.refine.proposers.protocol import (
    Critic,
    Decline,
    Examiner,
    Proposal,
    Proposer,
    Review,
    Task,
    Tried,
)
from coderefine.refine.salvage import salvage
from coderefine.source import names
from coderefine.source.parts import Files, Parts

_LOST_ROUNDS = 2  # in a row, before the place is given up
_SALVAGE_VERDICTS = 6  # enough for one fault among eight changes, or any that the verdict names


class Judging(Protocol):
    """A patch comes with the target, if it is a candidate for one."""

    def judge(self, files: Files, target: str | None, scenarios: tuple[str, ...]) -> Verdict: ...

    def refute(
        self, files: Files, target: str | None, scenarios: tuple[str, ...]
    ) -> Verdict | None:
        """None if a patch that was kept still behaves the same, on these too."""


@dataclass(frozen=True)
class Visit:
    """What came of one place."""

    task: Task
    attempts: Sequence[Tried]
    kept: Tried | None
    decline: Decline | None
    stopped: str
    budget: Budget
    trouble: str | None = None  # why the author could not be asked


class Visitor:
    def __init__(
        self, task: Task, judging: Judging, budget: Budget, options: Options, progress: Progress
    ) -> None:
        self._task, self._judging, self._budget = task, judging, budget
        self._options, self._progress = options, progress
        self._attempts: list[Tried] = []
        self._scenarios: tuple[str, ...] = ()  # a doubt about one attempt is put to all
        self._decline: Decline | None = None
        self._trouble: str | None = None
        self._seen: dict[object, Tried | None] = {self._shape({}): None}

    def visit(
        self,
        openers: Iterable[Proposer],
        author: Proposer | None,
        reserves: Iterable[Proposer] = (),
    ) -> Visit:
        """`openers` are asked once, and `author` in each round, starting from their best.

        `reserves` are asked once if nothing else is kept.
        """
        opened = [tried for opener in openers for tried in self._hear(opener, self._task)]
        brought = next((x for x in opened if x.proposal.author.startswith("file:")), None)
        stopped = self._search(author, brought or self._best()) if author else "no model"
        while (best := self._best()) and best.scenarios != self._scenarios:
            self._put_doubts(best)
        if not best:
            self._salvage()
        for reserve in () if self._best() else reserves:
            self._hear(reserve, self._task)
        return self._ended(stopped)

    def mend(self, author: Proposer, refused: Tried) -> Visit:
        """The rounds begin from a patch that has its verdict."""
        self._attempts, self._scenarios = [refused], refused.scenarios
        self._seen[self._shape(refused.proposal.files)] = refused
        return self._ended(self._search(author, refused))

    def _ended(self, stopped: str) -> Visit:
        return Visit(
            self._task,
            self._attempts,
            self._best(),
            self._decline,
            stopped,
            self._budget,
            self._trouble,
        )

    def _search(self, author: Proposer, current: Tried | None) -> str:
        """Returns why it stopped."""
        try:
            return self._rounds(author, current)
        except OutOfTime:
            return "time limit"
        except NotRecorded:
            return "end of the recording"
        except (ModelError, PromptTooLong) as error:
            self._trouble = str(error)
            return "model failed" if isinstance(error, ModelError) else "context limit"

    def _rounds(self, author: Proposer, current: Tried | None) -> str:
        options, rng, lost = self._options, Random(self._options.seed), 0
        for round in count(1):
            if round > self._last_round:
                break
            if spent := self._budget.spent():
                return spent
            self._progress(Event(step="refining" if current else "proposing", round=round))
            task = replace(self._task, round=round, attempts=[*self._attempts], current=current)
            leader, self._decline = self._best(), None
            new = max(self._hear(author, task), key=_score, default=None)
            if not new and self._decline:
                return "declined"
            lost = 0 if new else lost + 1
            if lost == _LOST_ROUNDS:
                break
            if not new:
                continue
            if round < self._last_round:  # after the last, no prompt would read it
                self._review(author, task, new)
            gain = _score(new) - _score(current) if current else 0.0
            if new.was_run and search.accepts(options.search, gain, round, options.rounds, rng):
                current = new
            may_stop = new.verdict.kept and round < options.rounds
            if may_stop and (stopped := self._why_enough(author, new, leader)):
                return stopped
        return "round limit" if lost < _LOST_ROUNDS else "replies lost"

    def _why_enough(self, author: Proposer, kept: Tried, leader: Tried | None) -> str | None:
        """None if a kept patch is worth another round. `leader` was the best before it."""
        # With no complaint to answer, a fresh profile is the better guide.
        if not kept.critique:
            return "kept"
        if critique.satisfied(kept.critique, self._options.score_threshold, self._options.goal):
            return "critique satisfied"
        is_grave = any(x.severity == "major" for x in kept.critique.findings)
        if isinstance(author, Examiner) and not is_grave:  # not worth a verdict of its own
            return "kept"
        return "no progress" if leader and leader is self._best() else None

    @property
    def _last_round(self) -> int:
        """Drafted work gets as many rounds again to be mended: that is cheaper than salvage."""
        rounds, run = self._options.rounds, [x for x in self._attempts if x.was_run]
        is_faulty = run and run[-1].verdict.name in feedback.WRONG and not self._best()
        return 2 * rounds if is_faulty and any(x.proposal.is_drafted for x in run) else rounds

    def _wants_critique(self) -> bool:
        return self._options.asks_critique and not self._budget.spent()

    def _review(self, author: Proposer, task: Task, tried: Tried) -> None:
        if isinstance(author, Critic) and tried.was_run and self._wants_critique():
            self._progress(Event(step="critiquing"))
            tried.critique = author.review(task, tried).critique

    def _put_doubts(self, tried: Tried) -> None:
        """Runs a kept patch on the scenarios that were written since its verdict."""
        new, tried.scenarios = self._scenarios[len(tried.scenarios) :], self._scenarios
        refusal = self._judging.refute(tried.proposal.files, self._target(tried.proposal), new)
        tried.verdict = refusal or tried.verdict

    def _target(self, proposal: Proposal) -> str | None:
        return self._task.place.id if proposal.candidate else None

    def _hear(self, proposer: Proposer, task: Task) -> list[Tried]:
        before = len(self._attempts)
        for offer in proposer.propose(task):
            if isinstance(offer, Decline):
                self._decline = offer
            else:
                self._try(offer, proposer, task)
        return self._attempts[before:]

    def _try(self, proposal: Proposal, proposer: Proposer, task: Task) -> None:
        number = len(self._attempts) + 1
        try:
            shape = self._new_shape(proposal)
        except InvalidCandidate as error:
            verdict = Verdict("invalid", str(error))
            self._attempts.append(Tried(number, task.round, proposal, verdict, was_run=False))
            return
        earlier = self._seen.get(shape)
        review, failure = Review(earlier.critique if earlier else None), None
        try:
            if isinstance(proposer, Examiner) and not earlier and self._wants_critique():
                self._progress(Event(step="critiquing"))
                review = proposer.examine(task, proposal)
        except ModelError as error:  # it must not cost the patch its verdict
            failure = error
        scripts = (*self._scenarios, *proposal.scenarios, *review.scenarios)
        self._scenarios = scripts = tuple(dict.fromkeys(scripts))
        verdict = self._judging.judge(proposal.files, self._target(proposal), scripts)
        tried = Tried(number, task.round, proposal, verdict, True, review.critique, scripts)
        self._seen[shape] = tried
        self._attempts.append(tried)
        if failure:
            raise failure

    def _new_shape(self, proposal: Proposal) -> object:
        """Raises InvalidCandidate if it is not worth a verdict."""
        if proposal.problem:
            raise InvalidCandidate(proposal.problem)
        self._task.tree.check(proposal.files)
        if (shape := self._shape(proposal.files)) not in self._seen:
            return shape
        earlier = self._seen[shape]
        has_new_inputs = not set(proposal.scenarios) <= set(self._scenarios)
        if earlier and earlier.verdict.name == "unproven" and has_new_inputs:
            return shape
        what = f"attempt {earlier.number}" if earlier else "the code as it stands"
        raise InvalidCandidate(f"It repeats {what}; try a different approach.")

    def _shape(self, files: Files) -> object:
        """Equal for patches that differ only in comments and layout."""
        old, new = self._task.tree, self._task.tree.with_files(files)
        shapes = {path: names.shape(new.file(path).tree) for path in files}
        return frozenset(
            (path, shape)
            for path, shape in shapes.items()
            if shape != names.shape(old.file(path).tree)
        )

    def _best(self) -> Tried | None:
        """The smallest of the kept patches that are not shown slower than the fastest."""
        kept = [tried for tried in self._attempts if tried.verdict.kept]
        fastest = max(kept, key=_score).verdict.speedup if kept else None
        floor = fastest.low if fastest else 0
        close = [x for x in kept if not x.verdict.speedup or x.verdict.speedup.ratio >= floor]
        return min(close, key=lambda x: len(self._task.tree.diff(x.proposal.files)), default=None)

    def _salvage(self) -> None:
        """Only now: an author who can mend a fault does so in one verdict, and loses nothing."""
        refused = (x for x in reversed(self._attempts) if x.was_run and not x.proposal.candidate)
        last = next(
            (x for x in refused if x.verdict.name != "not-faster" or x.verdict.slower), None
        )
        if not last:
            return
        self._progress(Event(step="salvaging"))
        parts = Parts(self._task.tree.read, last.proposal.files)
        turns = iter(range(_SALVAGE_VERDICTS))
        found = salvage(
            parts,
            last.verdict,
            lambda files: self._judging.judge(files, None, self._scenarios),
            lambda: next(turns, None) is not None,
        )
        if found.verdict and found.verdict.kept:
            proposal = replace(last.proposal, files=parts.files(found.sound))
            faults = tuple(
                f"{x.part.id}, {x.verdict.name}: {x.verdict.reason}" for x in found.faults
            )
            number = len(self._attempts) + 1
            self._attempts.append(
                Tried(
                    number,
                    last.round,
                    proposal,
                    found.verdict,
                    scenarios=self._scenarios,
                    left_out=faults,
                )
            )


def _score(tried: Tried) -> float:
    """As `search.score`: a wrong patch has one major finding, and one not kept a minor one."""
    verdict = tried.verdict
    if not tried.was_run:
        return -math.inf
    if verdict.name in feedback.WRONG:
        return -search.WEIGHTS["major"]
    return search.doublings(verdict) - (0 if verdict.kept else search.WEIGHTS["minor"])
