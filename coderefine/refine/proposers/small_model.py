"""A small model proposes: it is shown one function, and writes it again."""

from collections.abc import Iterator

from coderefine.judge.verdict import Baseline, HotLine
from coderefine.model.protocol import Models
from coderefine.options import Options
from coderefine.refine import feedback
from coderefine.refine.budget import Budget
from coderefine.refine.dialogue import Dialogue
from coderefine.refine.proposers.candidates import Tidy, proposal_of
from coderefine.refine.proposers.protocol import Proposal, Review, Task, Tried
from coderefine.refine.step import Offer, Step
from coderefine.source.target import Target


class SmallModelProposer:
    def __init__(
        self, place: Target, models: Models, options: Options, budget: Budget, tidy: Tidy
    ) -> None:
        self._dialogue = Dialogue(place, models, options, budget)
        self._options, self._tidy = options, tidy

    def propose(self, task: Task) -> Iterator[Proposal]:
        place = task.place
        findings = feedback.of_original(place, Baseline(hot_lines=_heat(task)), self._options)
        findings += tuple(x.finding for x in task.findings if x.function.target == place.id)
        steps = {tried: self._step(task, tried) for tried in task.attempts}
        current = steps[task.current] if task.current else None
        for offer in self._dialogue.write(task.round, findings, current, list(steps.values())):
            yield proposal_of(place, offer, self._tidy)

    def review(self, task: Task, tried: Tried) -> Review:
        step = self._step(task, tried)
        return Review(self._dialogue.critique(step) if step.version else None)

    def _step(self, task: Task, tried: Tried) -> Step:
        proposal, place = tried.proposal, task.place
        version = task.tree.with_files(proposal.files).target(place.id) if tried.was_run else None
        code = proposal.candidate or (version.code if version else "")
        offer = Offer(proposal.author, code, tried.round, proposal.sample)
        step = Step(tried.number, offer, tried.verdict, version, critique=tried.critique)
        if version:
            step.findings = feedback.of_candidate(place, version, tried.verdict, self._options)
        return step


def _heat(task: Task) -> tuple[HotLine, ...]:
    place, profile = task.place, task.profile
    whole = profile.share(profile.within([place.id])) or 1
    return tuple(
        HotLine(line, place.file.lines[line - 1], count, share / whole)
        for function, hits in profile.counts.hits.items()
        for line, count in hits.items()
        if function.target == place.id and (share := profile.heat.get((function.path, line)))
    )
