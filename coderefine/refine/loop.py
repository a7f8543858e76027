"""Propose, judge, critique, refine: the search for one target."""

from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import TYPE_CHECKING

from coderefine.judge.verdict import Baseline, Verdict
from coderefine.model.protocol import ModelError, Models, NotRecorded, OutOfTime, PromptTooLong
from coderefine.options import Options
from coderefine.progress import Event, Progress
from coderefine.refine import critique, feedback, search
from coderefine.refine.budget import Budget
from coderefine.refine.dialogue import Dialogue
from coderefine.refine.explain import explain
from coderefine.refine.pool import Pool
from coderefine.refine.proposers import file, rules
from coderefine.refine.step import Offer, Step
from coderefine.result import INTERRUPTED, Search

if TYPE_CHECKING:
    from coderefine.judge.candidates import TargetJudge

_GENERATORS = 2
_PATIENCE = 3  # rounds in a row with no progress, before the search stops
_GREEDY_PATIENCE = 2  # the same for a greedy search that has kept something
# One failed request is passing trouble. So many in a row are not, and each may take minutes.
_LOST_ROUNDS = 2  # before a target is given up
_LOST_TARGETS = 3  # before the model is


def refine(
    judge: "TargetJudge",
    models: Models | None,
    options: Options,
    progress: Progress,
    on_interrupt: Callable[[Search], None] | None = None,
    *,
    is_hasty: bool = False,
) -> Search:
    """Search for a better version of the judge's target. Only a confirmed one is ever kept.

    A hasty search takes the first of the rules' candidates that is kept, not the best.
    """
    loop = _Loop(judge, models, options, progress)
    try:
        return loop.run(is_hasty=is_hasty)
    except KeyboardInterrupt:
        if on_interrupt and loop.pool.steps:
            on_interrupt(loop.so_far())
        raise


class _Loop:
    def __init__(
        self, judge: "TargetJudge", models: Models | None, options: Options, progress: Progress
    ):
        self.judge, self.target, self.models = judge, judge.target, models
        self.options, self.progress = options, progress
        self.model_error = models.failure if models else None
        self.budget = Budget(options, progress)
        self.dialogue = Dialogue(self.target, models, options, self.budget) if models else None
        self.pool = Pool(judge, options, progress, self._review)
        self.reviewed: set[Step] = set()
        self.baseline = Baseline()
        self.obstacle: str | None = None  # why the model could not be asked about this target

    def run(self, *, is_hasty: bool) -> Search:
        start = file.offer(self.target, self.options.start) if self.options.start else None
        self.baseline = self.judge.baseline()
        self._add_inputs()
        if self.baseline.skipped:
            return self._result(Verdict("skipped", self.baseline.skipped), "skipped")
        current = self._seed(start, is_hasty=is_hasty)
        stopped = self._search(current)
        self._note_silence()
        if winner := self.pool.winner():
            explanation = explain(self.target, winner, self.baseline)
            found = self._result(winner.verdict, stopped)
            return replace(found, author=winner.offer.author, explanation=explanation)
        if self.pool.steps:
            step = search.most_telling(self.pool.steps)
            return replace(self._result(step.verdict, stopped), author=step.offer.author)
        return self._result(self._nothing_offered(stopped), stopped)

    def so_far(self) -> Search:
        """What an interrupted search can say. A leader that is not yet confirmed is not kept."""
        step = self.pool.leader() or search.most_telling(self.pool.steps)
        verdict = step.verdict
        if verdict.kept and not verdict.confirmed:
            reason = "The run was interrupted before its best candidate was confirmed; run again."
            verdict = Verdict("unproven", reason, verdict.candidate)
        return replace(self._result(verdict, INTERRUPTED), author=step.offer.author)

    def _add_inputs(self) -> None:
        """Where calls and hints leave lines unreached, have the model write calls that do."""
        for round in range(1, _GENERATORS + 1):
            dialogue, baseline = self.dialogue, self.baseline
            if not baseline.needs_inputs or not dialogue or self.model_error or self.budget.spent():
                return
            self.progress(Event(step="asking for inputs"))
            try:
                script = dialogue.generator(round, baseline.unreached, baseline.example)
            except ModelError as error:
                return self._lose_model(error)
            if script.strip():
                self.judge.add_generator(script)
                self.baseline = self.judge.baseline()

    def _seed(self, start: Offer | None, *, is_hasty: bool) -> Step | None:
        """Judge what needs no model, and return the candidate that the model starts from."""
        first = self.pool.add(start) if start else None
        if self.options.rules and self.options.goal == "speed":
            for offer in rules.offers(self.target):
                if self.dialogue and self.budget.spent() == "time limit":
                    break
                if self.pool.add(offer, final=is_hasty).verdict.kept and is_hasty:
                    break
        return first or self.pool.leader()

    def _search(self, current: Step | None) -> str:
        """Returns why it stopped."""
        if not self.dialogue:
            return "no model"
        try:
            return self._rounds(self.dialogue, current)
        except OutOfTime:
            return "time limit"
        except ModelError as error:
            self._lose_model(error)
            return "model failed"
        except PromptTooLong as error:
            self.obstacle = str(error)
            self.progress(Event(note=self.obstacle))
            return "context limit"
        except NotRecorded as error:
            if not any(step.offer.round for step in self.pool.steps):
                self.model_error = str(error)
            return "end of the recording"

    def _rounds(self, dialogue: Dialogue, current: Step | None) -> str:
        options, pool = self.options, self.pool
        findings = feedback.of_original(self.target, self.baseline, options)
        rng = Random(options.seed)
        if current and options.rounds:
            self._advise(current)
        stale = lost = 0
        for round in range(1, options.rounds + 1):
            if spent := "model failed" if self.model_error else self.budget.spent():
                return spent
            self.progress(Event(step="refining" if current else "proposing", round=round))
            leader = pool.leader()
            offers = dialogue.write(round, findings, current, pool.steps)
            new = max(map(pool.add, offers), key=pool.score, default=None)
            lost = 0 if new else lost + 1
            if lost == _LOST_ROUNDS:
                return "model failed"
            if not new:
                continue
            if round < options.rounds:  # after the last, no prompt would read it
                self._advise(new)

            gain = pool.score(new) - pool.score(current) if current else 0.0
            if new.version and search.accepts(options.search, gain, round, options.rounds, rng):
                current = new
            if self._pleases_critic(new) and pool.winner():
                return "critique satisfied"

            # Until something is kept, each new wrong candidate teaches something.
            advanced = pool.leader() is not leader if leader else new.version is not None
            stale = 0 if advanced else stale + 1
            patience = _GREEDY_PATIENCE if leader and options.search == "greedy" else _PATIENCE
            # Confirming can topple the leader, and then there is something to repair.
            if stale >= patience and round < options.rounds and (not leader or pool.winner()):
                return "no progress"
        return "round limit"

    def _pleases_critic(self, step: Step) -> bool:
        if not step.critique or not step.verdict.kept:
            return False
        return critique.satisfied(step.critique, self.options.score_threshold, self.options.goal)

    def _advise(self, step: Step) -> None:
        if self.options.asks_critique:
            self._review(step)

    def _review(self, step: Step) -> None:
        dialogue = self.dialogue
        if not dialogue or self.model_error or self.budget.spent() or not step.version:
            return
        if step not in self.reviewed:
            self.reviewed.add(step)
            self.progress(Event(step="critiquing"))
            try:
                step.critique = dialogue.critique(step)
            except ModelError as error:
                self._lose_model(error)

    def _lose_model(self, error: ModelError) -> None:
        assert self.models
        self.model_error = self.models.failure = str(error)

    def _note_silence(self) -> None:
        """A model that offered nothing has failed this target, though not yet the run."""
        if not self.models or self.model_error:
            return
        if any(step.offer.round for step in self.pool.steps):
            self.models.unanswered = 0
        elif self.budget.lost:
            self.model_error = self.budget.lost[-1]
            self.models.unanswered += 1
            if self.models.unanswered >= _LOST_TARGETS:
                self.models.failure = self.model_error

    def _nothing_offered(self, stopped: str) -> Verdict:
        if self.obstacle:
            return Verdict("skipped", self.obstacle)
        if self.model_error:
            return Verdict("unproven", self.model_error)
        if not self.models:
            return Verdict(
                "unproven",
                "Nothing was tried, as no rule has a rewrite for it; a model may find one.",
            )
        return Verdict("unproven", f"The {stopped} was reached before any candidate; raise it.")

    def _result(self, verdict: Verdict, stopped: str) -> Search:
        return Search(
            verdict,
            baseline=self.baseline,
            attempts=tuple(step.attempt() for step in self.pool.steps),
            prompt_tokens=self.budget.prompt_tokens,
            completion_tokens=self.budget.completion_tokens,
            stopped=stopped,
            model_error=self.model_error,
            lost_requests=len(self.budget.lost),
        )
