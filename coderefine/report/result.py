"""What a run reports for one target, to Python callers and as JSON."""

import dataclasses
import hashlib
from dataclasses import dataclass, field
from typing import Any

from coderefine.judge.criteria import Code
from coderefine.judge.verdict import (
    Counterexample,
    Evidence,
    FailedTest,
    HotLine,
    Reproducer,
    Speedup,
    Verdict,
)
from coderefine.report.patch import file_diff
from coderefine.report.plain import rebuild
from coderefine.result import Attempt, Critique, Search
from coderefine.source.extract import extract
from coderefine.source.files import SourceFile
from coderefine.source.measure import measure
from coderefine.source.target import Target, find_target

WHOLE = "patch"  # the `target` of the result for a whole patch
# For verdicts that the loop gives, rather than the judge.
_BY_VERDICT = {
    "skipped": Code.CANNOT_RUN.text,
    "invalid": Code.BAD_CANDIDATE.text,
    "unproven": "nothing-tried",
    "not-faster": Code.NO_GAIN.text,
}


@dataclass(frozen=True, kw_only=True)
class AttemptResult:
    """One candidate of the search."""

    round: int  # 0 for a rule's candidate or `--from`
    author: str
    verdict: str
    reason: str
    code: str = ""
    timing: Speedup | None = None
    counterexample: str | None = None
    critique: Critique | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    target: str
    verdict: str
    kept: bool
    speedup: float | None = None  # `timing` has its interval and workload
    reason: str
    reason_code: str = ""  # stable, and explained in docs/reasons.md
    counterexample: str | None = None  # the call and both outcomes; `difference` has the parts
    diff: str | None = None  # only if kept

    timing: Speedup | None = None
    slower: bool = False
    classes: tuple[Speedup, ...] = ()
    growth: tuple[str, str] | None = None  # as each pair here: original, candidate
    peak_memory: tuple[int, int] | None = None
    complexity: tuple[int, int] | None = None
    difference: Counterexample | None = None
    reproducer: Reproducer | None = None
    failed_tests: tuple[FailedTest, ...] = ()
    waivers: tuple[str, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)

    original: str = ""  # the function, dedented
    code: str = ""  # the candidate with its new imports and helpers
    lines: tuple[int, int] | None = None  # where the function starts in each version's file
    original_hot_lines: tuple[HotLine, ...] = ()
    hot_lines: tuple[HotLine, ...] = ()
    source_sha256: str = ""  # of the file that `diff` applies to

    author: str | None = None  # "rule:NAME", "model:NAME", "agent:NAME" or "file:PATH"
    explanation: str | None = None
    attempts: tuple[AttemptResult, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    stopped: str = ""
    model_error: str | None = None
    lost_requests: int = 0
    cached: bool = False
    in_climb: bool = False  # it was kept as part of a climb's patch, and may not stand alone
    in_patch: bool = False  # it was judged with the rest of a patch; `code` is the function alone

    # The judged bytes of the target's file, if kept. Not in the JSON.
    data: bytes | None = field(default=None, repr=False, compare=False)

    @property
    def path(self) -> str:
        return self.target.rpartition("::")[0] or self.target

    @property
    def name(self) -> str:
        return self.target.removeprefix(self.path).removeprefix("::")

    def to_json(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)
        del fields["data"]
        return fields

    @classmethod
    def from_json(cls, fields: object) -> "Result":
        """Raises ValueError."""
        return rebuild(cls, fields)

    @classmethod
    def of_verdict(cls, name: str, verdict: Verdict) -> "Result":
        return cls(
            target=name,
            verdict=verdict.name,
            kept=verdict.kept,
            speedup=verdict.speedup.ratio if verdict.speedup else None,
            reason=verdict.reason,
            reason_code=verdict.reason_code or _BY_VERDICT.get(verdict.name, verdict.name),
            counterexample=str(verdict.counterexample) if verdict.counterexample else None,
            timing=verdict.speedup,
            slower=verdict.slower,
            classes=verdict.classes,
            growth=verdict.growth,
            peak_memory=verdict.peak_memory,
            difference=verdict.counterexample,
            reproducer=verdict.reproducer,
            failed_tests=verdict.failed_tests,
            waivers=verdict.waivers,
            evidence=verdict.evidence,
            code=verdict.candidate,
            hot_lines=verdict.hot_lines,
        )


def result_of(target: Target, found: Verdict | Search) -> Result:
    """From a verdict alone, or with the search that led to it."""
    if isinstance(found, Search):
        return _with_search(_judged(target, found.verdict), found)
    return _judged(target, found)


def _judged(target: Target, verdict: Verdict) -> Result:
    file = target.file
    result = dataclasses.replace(
        Result.of_verdict(target.id, verdict),
        original=target.code,
        lines=(target.first_line, target.first_line),
        source_sha256=hashlib.sha256(file.data).hexdigest(),
    )
    if not verdict.kept or file.path not in verdict.files:
        return result
    new = SourceFile(file.path, verdict.files[file.path])
    code = extract(target, new)
    return dataclasses.replace(
        result,
        diff=file_diff(file, new.data),
        code=code,
        lines=(target.first_line, find_target(new, target.name).first_line),
        complexity=complexity_of(target.code, code),
        data=new.data,
    )


def complexity_of(original: str, code: str) -> tuple[int, int] | None:
    try:
        return measure(original).complexity, measure(code).complexity
    except (SyntaxError, RecursionError):
        return None


def _with_search(result: Result, search: Search) -> Result:
    return dataclasses.replace(
        result,
        original_hot_lines=search.baseline.hot_lines,
        author=search.author,
        explanation=search.explanation,
        attempts=tuple(map(_attempt, search.attempts)),
        prompt_tokens=search.prompt_tokens,
        completion_tokens=search.completion_tokens,
        stopped=search.stopped,
        model_error=search.model_error,
        lost_requests=search.lost_requests,
    )


def _attempt(attempt: Attempt) -> AttemptResult:
    verdict = attempt.verdict
    return AttemptResult(
        round=attempt.round,
        author=attempt.author,
        verdict=verdict.name,
        reason=verdict.reason,
        code=verdict.candidate,
        timing=verdict.speedup,
        counterexample=str(verdict.counterexample) if verdict.counterexample else None,
        critique=attempt.critique,
    )
