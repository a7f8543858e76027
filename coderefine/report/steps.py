"""The steps of a climb, and what was salvaged of a refused patch, as they are reported."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from coderefine.judge.verdict import Speedup
from coderefine.report.result import Result
from coderefine.report.text import printable
from coderefine.report.words import author

STEP_FILE = re.compile(r"\d{4}-[\w-]*\.patch")
# Git takes this line for the start of a message, whatever the hash and the date.
STEP_OPENING = b"From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001\n"


@dataclass(frozen=True, kw_only=True)
class StepResult:
    place: str  # the target that it set out from
    changed: tuple[str, ...]
    author: str
    reason: str
    timing: Speedup | None  # against the steps before it
    whole: float | None = None  # the ratio on the whole workload, though `timing` be of its part
    share: float | None = None  # of all the time saved; only with a workload
    left_out: tuple[str, ...] = ()  # changes that were proposed with it and refused, and why
    diff: str = ""  # against the steps before it

    # The diff in the files' own encodings. Not in the JSON.
    data: bytes | None = field(default=None, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "data"}


@dataclass(frozen=True, kw_only=True)
class FaultResult:
    change: str  # PATH::NAME, or a path
    verdict: str
    reason: str
    reason_code: str
    counterexample: str | None = None


@dataclass(frozen=True)
class Salvaged:
    result: Result  # the verdict on what is left, with its diff if it is kept
    changes: tuple[str, ...]  # what is left
    faults: tuple[FaultResult, ...]

    def to_json(self) -> dict[str, Any]:
        faults = [asdict(fault) for fault in self.faults]
        return self.result.to_json() | {"changes": self.changes, "faults": faults}


def with_shares(steps: Sequence[StepResult]) -> list[StepResult]:
    """A step saves its part of the time that the earlier ones left."""
    left, saved = 1.0, []
    for step in steps:
        saved.append(left - left / max(step.whole or 1, 1))
        left -= saved[-1]
    if not sum(saved):
        return list(steps)
    pairs = zip(steps, saved, strict=True)
    return [replace(x, share=part / sum(saved)) if x.timing else x for x, part in pairs]


def step_files(steps: Sequence[StepResult]) -> dict[str, bytes]:
    """By name: a message for `git am`, which `git apply` takes too."""
    files = {}
    for number, step in enumerate(steps, 1):
        name = printable(step.place.rpartition("::")[2])
        body = [step.reason, f"Measured: {step.timing}." * bool(step.timing)]
        body.append(f"Written by {author(step.author)}.")
        # On one line and after a label, no sentence can pass for a header or a diff.
        text = "\n\n".join(" ".join(printable(x).split()) for x in body if x)
        message = (
            "From: coderefine <coderefine@localhost>\n"
            f"Subject: Speed up {name}\n"
            "Content-Type: text/plain; charset=UTF-8\n\n"
            f"Why: {text}\n---\n"
        )
        slug = re.sub(r"\W+", "-", name).strip("-")
        files[f"{number:04}-{slug}.patch"] = STEP_OPENING + message.encode() + (step.data or b"")
    return files
