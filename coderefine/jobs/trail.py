"""All that a climb has done so far, as plain data: stored after each place, so that it resumes."""

import base64
import dataclasses
from dataclasses import dataclass, replace

from coderefine.judge.verdict import WHOLE_WORKLOAD, Verdict
from coderefine.refine import search
from coderefine.refine.climb import Visited
from coderefine.refine.explain import authors_words
from coderefine.refine.visit import Visit
from coderefine.report.profile import ProfileResult
from coderefine.report.result import Result, result_of
from coderefine.report.steps import StepResult
from coderefine.result import Attempt, Search
from coderefine.source.parts import Files, Parts

_MEND = "It mends the steps before it, which were refused when they were judged together."


@dataclass(frozen=True)
class _File:
    path: str
    content: str | None  # in base 64; None if it is deleted


@dataclass(frozen=True)
class Kept:
    step: StepResult
    stored: tuple[_File, ...]
    result: Result  # of its place
    scenarios: tuple[str, ...] = ()  # some of its lines may be reached by these alone

    @classmethod
    def of(
        cls, step: StepResult, files: Files, result: Result, scenarios: tuple[str, ...]
    ) -> "Kept":
        coded = ((x, data and base64.b64encode(data)) for x, data in files.items())
        stored = tuple(_File(x, None if data is None else data.decode()) for x, data in coded)
        return cls(step, stored, result, scenarios)

    @property
    def files(self) -> dict[str, bytes | None]:
        """The patch from the original to the end of this step."""
        return {
            x.path: None if x.content is None else base64.b64decode(x.content) for x in self.stored
        }


@dataclass(frozen=True)
class Trail:
    visited: tuple[Visited, ...] = ()
    results: tuple[Result, ...] = ()  # one for each of those
    kept: tuple[Kept, ...] = ()
    # Once the sum has been judged:
    whole: Result | None = None
    entries: tuple[Result, ...] = ()
    profile: ProfileResult | None = None

    @property
    def files(self) -> dict[str, bytes | None]:
        return self.kept[-1].files if self.kept else {}

    @property
    def scenarios(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(x for kept in self.kept for x in kept.scenarios))

    def to_json(self) -> object:
        return dataclasses.asdict(
            self, dict_factory=lambda fields: {k: v for k, v in fields if k != "data"}
        )

    def after(self, visit: Visit, visited: Visited, failure: str | None) -> "Trail":
        result, kept = _result(visit, failure), self.kept
        if visit.kept:
            files = visit.task.tree.with_files(visit.kept.proposal.files).files
            dropped = {each.source for each in visit.kept.verdict.dropped or ()}
            scenarios = tuple(x for x in visit.kept.scenarios if x not in dropped)
            kept = (*kept, Kept.of(_step(visit), files, result, scenarios))
        return Trail((*self.visited, visited), (*self.results, result), kept)

    def mended(self, visit: Visit) -> "Trail":
        """After a visit to the refused sum. A mend is one more step, with no gain of its own."""
        trail = self.after(visit, Visited(visit.task.place.id, False, ""), None)
        if not visit.kept:
            return trail
        *earlier, mend = trail.kept
        before, after = (visit.task.tree.with_files(x) for x in (self.files, mend.files))
        files = before.changes_to(after)
        changed = tuple(each.id for each in Parts(before.read, files).changes)
        step = replace(mend.step, changed=changed, reason=_MEND, timing=None, whole=None)
        return replace(trail, kept=(*earlier, replace(mend, step=step)))


def _step(visit: Visit) -> StepResult:
    assert visit.kept
    proposal, verdict = visit.kept.proposal, visit.kept.verdict
    changed = Parts(visit.task.tree.read, proposal.files).changes
    timings = (*verdict.classes, verdict.speedup)
    return StepResult(
        place=visit.task.place.id,
        changed=tuple(change.id for change in changed),
        author=proposal.author,
        reason=_reason(visit),
        timing=verdict.speedup,
        whole=next((x.ratio for x in timings if x and WHOLE_WORKLOAD in x.workload), None),
        left_out=visit.kept.left_out,
    )


def _reason(visit: Visit) -> str:
    assert visit.kept
    proposal = visit.kept.proposal
    # An agent's output ends with its answer; a model's reply opens with it.
    lines = proposal.why.split("\n")
    why = "\n".join(reversed(lines) if proposal.author.startswith("agent:") else lines)
    return authors_words(why) or f"It does the work of {visit.task.place.name} in fewer steps."


def _result(visit: Visit, failure: str | None) -> Result:
    attempts, budget = visit.attempts, visit.budget
    closest = (x for x in reversed(attempts) if not x.verdict.kept)
    shown = visit.kept or min(
        closest, key=lambda x: search.TELLING.index(x.verdict.name), default=None
    )
    diff = visit.task.tree.diff

    def with_code(verdict: Verdict, code: str | None, files: Files) -> Verdict:
        return replace(verdict, candidate=code or diff(files), files={})

    verdicts = {x: with_code(x.verdict, x.proposal.candidate, x.proposal.files) for x in attempts}
    found = Search(
        verdicts[shown] if shown else _nothing_offered(visit, failure),
        author=shown.proposal.author if shown else None,
        explanation=_reason(visit) if visit.kept else None,
        attempts=tuple(
            Attempt(x.round, x.proposal.author, verdicts[x], x.critique) for x in attempts
        ),
        prompt_tokens=budget.prompt_tokens,
        completion_tokens=budget.completion_tokens,
        stopped=visit.stopped,
        model_error=failure or (budget.lost[-1] if visit.stopped == "replies lost" else None),
        lost_requests=len(budget.lost),
    )
    return result_of(visit.task.place, found)


def _nothing_offered(visit: Visit, failure: str | None) -> Verdict:
    if visit.decline:
        reason = " ".join(visit.decline.reason.split())[:400]
        return Verdict("unproven", f"Nothing was tried, as the proposer declined: {reason}")
    if visit.stopped == "context limit":
        return Verdict("skipped", visit.trouble or "")
    return Verdict(
        "unproven", failure or f"Nothing was offered before it stopped: {visit.stopped}."
    )
