"""Turns a command's JSON into what an agent needs: a few hundred tokens, and what to do next."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from coderefine.agents.children import Job
from coderefine.errors import CoderefineError
from coderefine.judge.explain.reasons import ASSUME_ADVICE
from coderefine.judge.verdict import WHOLE_WORKLOAD
from coderefine.report import words
from coderefine.report.result import Result

_MAX_ITEMS = 3  # of a function's findings, of notes, of tests
_MAX_TEXT = 600

_AFTER = {
    "differs": "Mend the cause of the difference, not just this input; the original's behaviour "
    "is the right one, even where it looks like a bug.",
    "tests-fail": "Mend the code, not the tests.",
    "invalid": "Mend what `reason` names; public names and their parameters must stay.",
    "crashed": "Remove what hangs, exhausts memory or is forbidden.",
    "unproven": "Too little was tested; do as `reason` says. Code that no input reaches needs "
    "removing, or a test that reaches it.",
    "not-faster": "Profile and try another idea, or undo the patch. If the user cares about a "
    "program's time, pass it as `workload`; for a refactoring, pass same=true.",
    "skipped": "The project could not be judged; check `python`, `tests` and `workload` against "
    "`reason`.",
}
_STALE = "Files changed while this ran, so it does not describe them. Call the tool again."


class Answer(BaseModel):
    model_config = ConfigDict(extra="allow")  # `wait` gives the answer of any other tool

    status: Literal["done", "running"]
    next: str
    job: str | None = None


class HotFunction(BaseModel):
    target: str
    line: int
    share: float | None
    findings: list[str]


class Profile(Answer):
    functions: list[HotFunction] = []
    notes: list[str] = []


class Salvaged(BaseModel):
    diff: str


class Judgement(Answer):
    """The fields of the JSON's `patch`, less the code that the agent already has."""

    verdict: str | None = None
    kept: bool = False
    reason: str = ""
    reason_code: str | None = None
    summary: str = ""
    speedup: float | None = None
    timing: dict[str, Any] | None = None
    counterexample: str | None = None
    reproducer: dict[str, str] | None = None
    failed_tests: list[dict[str, str]] = []
    waivers: list[str] = []
    evidence: dict[str, Any] = {}
    salvaged: Salvaged | None = None


def step(job: Job) -> str:
    return _short(job.log[-1].strip()) if job.log else "starting"


def of(job: Job, *, stale: bool) -> Answer:
    if not job.ended.is_set():
        advice = f"Still at work ({step(job)}). Edit nothing, and call `wait` with this job."
        return Answer(status="running", job=job.id, next=advice)
    document = _document(job)
    if job.arguments[0] == "scan":
        return _profile(document, list(job.log))
    answer = _judgement(document, job.arguments)
    if stale:
        answer.kept, answer.summary, answer.next = False, _STALE, _STALE
    return answer


def _document(job: Job) -> dict[str, Any]:
    if job.status is None:
        raise CoderefineError("That job was cancelled, or its files changed; call the tool again.")
    if job.status in (0, 1) and job.output:
        return dict(json.loads(job.output))
    ours = [line for line in job.log if line.startswith("coderefine: ")]
    cause = ours[-1].removeprefix("coderefine: ") if ours else None
    raise CoderefineError(_short(cause or f"It ended with status {job.status}: {step(job)}"))


def _profile(document: dict[str, Any], notes: list[str]) -> Profile:
    functions = [
        HotFunction(
            target=row["target"],
            line=row["line"],
            share=row["share"] and round(row["share"], 3),
            findings=[f"line {x['line']}: {x['advice']}" for x in row["findings"][:_MAX_ITEMS]],
        )
        for row in document["results"]
    ]
    advice = "Edit the functions with the largest `share` of the time, then call `verify`."
    if not any(function.share for function in functions):
        advice = (
            "No time was measured in the project's functions; pass a `workload` that uses them."
        )
    notes = [_short(note) for note in notes[-_MAX_ITEMS:]]
    return Profile(status="done", next=advice, functions=functions, notes=notes)


def _judgement(document: dict[str, Any], arguments: Sequence[str]) -> Judgement:
    if not document.get("patch"):
        advice = (
            "Nothing differs from `base`, so nothing was judged. Edit the files first; if you "
            "committed the patch, give the commit before it as `base`."
        )
        return Judgement(status="done", next=advice, verdict=None, kept=False)
    patch = Result.from_json(document["patch"])
    answer = Judgement(
        status="done",
        next=_advice(patch),
        verdict=patch.verdict,
        kept=patch.kept,
        reason=_reason(patch),
        reason_code=patch.reason_code,
        summary=_summary(patch, arguments),
        speedup=patch.speedup and round(patch.speedup, 2),
        timing=_brief(patch.timing) if patch.timing else None,
        counterexample=patch.counterexample and _short(patch.counterexample),
        reproducer=dataclasses.asdict(patch.reproducer) if patch.reproducer else None,
        failed_tests=[_brief(test) for test in patch.failed_tests[:_MAX_ITEMS]],
        waivers=list(patch.waivers),
        evidence=_brief(patch.evidence),
    )
    if "--salvage" in arguments and not patch.kept:
        _add_salvaged(answer, document.get("salvaged"))
    return answer


def _add_salvaged(answer: Judgement, part: dict[str, Any] | None) -> None:
    if not part or not part.get("diff"):
        answer.salvaged = None
        answer.next = f"No part of the patch is kept. {answer.next}"
        return
    answer.salvaged = Salvaged(diff=part["diff"])
    answer.next = (
        "The whole patch is refused, but `salvaged.diff` is kept. Undo those of your edits that "
        "are not in it, then call `verify`."
    )


def _reason(patch: Result) -> str:
    """Less the offer to assume a difference away, which is the user's to take up."""
    return _short(patch.reason.replace(ASSUME_ADVICE, ""))


def _advice(patch: Result) -> str:
    if patch.kept:
        return "Report `summary` to the user as it stands. After any further edit, verify again."
    advice = [_AFTER.get(patch.verdict, "Do as `reason` says.")]
    if patch.reproducer:
        advice.append("`reproducer` passes on the original and fails on your patch.")
    if patch.waivers:
        advice.append("Only if the user accepts this difference, pass `waivers` as `allow`.")
    return " ".join([*advice, "Then verify again; until it is kept, claim no gain."])


def _summary(patch: Result, arguments: Sequence[str]) -> str:
    """For the person who reads the agent's report, and did not see what it asked for."""
    if patch.kept:
        # The reason for a gain has its interval and inputs, and any loss that was excused.
        speed = patch.reason if patch.verdict == "faster" else "Its speed was not judged."
        sentences = [f"Kept. {speed} No difference found: {words.tested(patch.evidence)}."]
        if patch.timing and patch.timing.workload != WHOLE_WORKLOAD:
            sentences.append("Only the changed code was timed, not a whole program.")
    else:
        sentences = [f"Not kept: {patch.verdict}. {_reason(patch)}"]
    if tests := [x.removeprefix("--tests=") for x in arguments if x.startswith("--tests=")]:
        sentences.append(f"Only these tests were selected: {', '.join(tests)}.")
    notes = [*words.concessions(patch.evidence), *words.caveats(patch.evidence)]
    return " ".join([*sentences, *(f"{label}: {_short(text)}." for label, text in notes)])


def _brief(record: Any) -> dict[str, Any]:
    """A dataclass's fields that have something to say."""
    return {name: _trim(value) for name, value in dataclasses.asdict(record).items() if value}


def _trim(value: object) -> object:
    match value:
        case float():
            return float(f"{value:.3g}")
        case str():
            return _short(value)
        case tuple():
            return [_trim(item) for item in value[:_MAX_ITEMS]]
        case dict():
            return {name: _trim(item) for name, item in value.items()}
    return value


def _short(text: str) -> str:
    text = text.encode(errors="backslashreplace").decode()  # JSON cannot carry a lone surrogate
    return text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "…"
