"""What a search found for one target: its attempts, with their findings and critiques."""

from dataclasses import dataclass, field

from coderefine.judge.verdict import Baseline, Verdict

# Two reasons for a search to stop that say nothing of the target.
FAILED = "error"
INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Finding:
    line: int | None  # in the file that holds the version it speaks of
    kind: str
    severity: str  # "major" or "minor"
    advice: str  # what to do
    measured: bool = False  # from the judge or a rule, not from the model's opinion


@dataclass(frozen=True)
class Critique:
    correctness: int | None
    efficiency: int | None
    readability: int | None
    findings: tuple[Finding, ...] = ()
    stop: bool = False


@dataclass(frozen=True)
class Attempt:
    """One candidate of a search."""

    round: int  # 0 for a rule's candidate or `--from`
    author: str  # "rule:NAME", "model:NAME", "agent:NAME" or "file:PATH"
    verdict: Verdict
    critique: Critique | None = None


@dataclass(frozen=True)
class Search:
    """The outcome of the loop for one target."""

    verdict: Verdict  # the confirmed winner's, or else the most telling refusal
    author: str | None = None
    explanation: str | None = None
    baseline: Baseline = field(default_factory=Baseline)
    attempts: tuple[Attempt, ...] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    stopped: str = ""  # why the search ended
    model_error: str | None = None  # the model failed; what was found before still stands
    lost_requests: int = 0  # those that failed, or whose reply was empty, cut off or refused
