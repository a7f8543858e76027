"""What a run reports for one target, to Python callers and as JSON."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from coderefine.errors import CoderefineError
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
from coderefine.project.paths import is_source
from coderefine.report.patch import patch
from coderefine.report.plain import rebuild
from coderefine.result import Attempt, Critique, Search
from coderefine.source.extract import extract
from coderefine.source.files import SourceFile
from coderefine.source.measure import measure
from coderefine.source.names import Import
from coderefine.source.patch import Patch, change_of
from coderefine.source.target import Target, find_target

SCHEMA = 1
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

    author: str | None = None  # "rule:NAME", "model:NAME" or "file:PATH"
    explanation: str | None = None
    attempts: tuple[AttemptResult, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    stopped: str = ""
    model_error: str | None = None
    lost_requests: int = 0
    cached: bool = False
    in_climb: bool = False  # it was kept as part of a climb's patch, and may not stand alone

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


def _of_verdict(name: str, verdict: Verdict) -> Result:
    return Result(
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


def result_of_patch(
    before: Mapping[str, bytes | None], change: Patch, verdict: Verdict
) -> tuple[Result, list[Result]]:
    """The result for the whole, and an entry for each function or file that it changes."""
    after = {path: data for path, data in change.files.items() if data != before.get(path)}
    whole = _of_verdict(WHOLE, verdict)
    entries = [x for path, data in after.items() for x in _entries(path, before.get(path), data)]
    entries = (
        entries
        or [_Entry(path) for path in after if path.endswith(".py") and is_source(path)]
        or [_Entry(path) for path in after]
    )
    others = set(verdict.functions) - {each.name for each in entries}
    deciding = [x for x in entries if x.name in verdict.functions or (others and not x.old)]
    results = [
        dataclasses.replace(
            whole if each in (deciding or entries) else _beside(whole),
            target=each.name,
            **each.fields(is_kept=whole.kept),
        )
        for each in entries
    ]
    if whole.kept:
        whole = dataclasses.replace(whole, diff=patch(before, after).decode(errors="replace"))
    return whole, results


class _Entry(NamedTuple):
    name: str
    old: Target | None = None
    new: Target | None = None

    def fields(self, *, is_kept: bool) -> dict[str, Any]:
        if not self.old:
            return {}
        file = self.old.file
        found: dict[str, Any] = {
            "original": self.old.code,
            "source_sha256": hashlib.sha256(file.data).hexdigest(),
        }
        if self.new:
            found |= {"code": self.new.code, "lines": (self.old.first_line, self.new.first_line)}
        if self.new and is_kept:
            diff = patch({file.path: file.data}, {file.path: self.new.file.data})
            found["diff"] = diff.decode(file.encoding.removesuffix("-sig"), "replace")
            found["complexity"] = _complexity(self.old.code, self.new.code)
        return found


def _entries(path: str, old: bytes | None, new: bytes | None) -> list[_Entry]:
    if not is_source(path):
        return []
    try:
        change = change_of(path, old, new)
    except CoderefineError:
        return [_Entry(path)]
    edited = {x.old.id: _Entry(x.old.id, x.old, x.new) for x in change.edits if x.old}
    is_outside = change.redefined and not all(
        isinstance(x, Import) for x in (*change.removed, *change.added)
    )
    return [
        *edited.values(),
        *[_Entry(path)] * bool(is_outside or (change and not edited and old is not None)),
    ]


def _beside(whole: Result) -> Result:
    """For a part that the verdict did not turn on."""
    if whole.verdict in ("same", "not-faster"):
        return whole
    if whole.kept:
        code, reason = Code.SAME, "It behaves the same; the gain comes from the rest of the patch."
    else:
        code, reason = Code.PART_OF_REFUSED, "Another part of the patch was refused."
    return Result(
        target="",
        verdict=code.verdict,
        kept=whole.kept,
        reason=reason,
        reason_code=code.text,
        evidence=whole.evidence,
    )


def result_of(target: Target, search: Search) -> Result:
    """For `verify`, pass `Search(verdict)`."""
    verdict, file = search.verdict, target.file
    result = dataclasses.replace(
        _of_verdict(target.id, verdict),
        original=target.code,
        lines=(target.first_line, target.first_line),
        original_hot_lines=search.baseline.hot_lines,
        source_sha256=hashlib.sha256(file.data).hexdigest(),
        author=search.author,
        explanation=search.explanation,
        attempts=tuple(map(_attempt, search.attempts)),
        prompt_tokens=search.prompt_tokens,
        completion_tokens=search.completion_tokens,
        stopped=search.stopped,
        model_error=search.model_error,
        lost_requests=search.lost_requests,
    )
    if not verdict.kept or file.path not in verdict.files:
        return result
    new = SourceFile(file.path, verdict.files[file.path])
    code = extract(target, new)
    diff = patch({file.path: file.data}, {file.path: new.data})
    return dataclasses.replace(
        result,
        diff=diff.decode(file.encoding.removesuffix("-sig"), "replace"),
        code=code,
        lines=(target.first_line, find_target(new, target.name).first_line),
        complexity=_complexity(target.code, code),
        data=new.data,
    )


def _complexity(original: str, code: str) -> tuple[int, int] | None:
    try:
        return measure(original).complexity, measure(code).complexity
    except (SyntaxError, RecursionError):
        return None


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


def dump_results(
    results: Sequence[Result],
    program: Speedup | None = None,
    patch: Result | None = None,
    **more: object,
) -> str:
    """What `--json` prints. `program` is the whole workload's gain."""
    document: dict[str, Any] = {"schema": SCHEMA, "results": [x.to_json() for x in results]}
    if patch:
        document["patch"] = patch.to_json()
    if program:
        document["program"] = dataclasses.asdict(program)
    return json.dumps(document | {name: value for name, value in more.items() if value})


def load_results(data: bytes, name: str) -> list[Result]:
    """After a climb, the last is for its whole patch."""
    try:
        document = json.loads(data)
        if not isinstance(document, dict) or not isinstance(document.get("results"), list):
            raise ValueError("it has no list of results")
        if document.get("schema") != SCHEMA:
            raise ValueError(f"its schema is {document.get('schema')!r:.20}, not {SCHEMA}")
        whole = [document.get("patch")] if document.get("steps") else []
        return [Result.from_json(fields) for fields in document["results"] + whole]
    except (ValueError, RecursionError) as error:
        raise CoderefineError(
            f"{name} is not what `coderefine --json` prints ({error}); write it again."
        ) from None
