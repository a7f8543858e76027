"""What is worth a reviewer's attention, and how it is worded."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from coderefine.github.placement import Replacement, replacement
from coderefine.judge.verdict import Speedup
from coderefine.model.keys import redact
from coderefine.report import markup
from coderefine.report.patch import file_diff
from coderefine.report.result import Result
from coderefine.report.text import count
from coderefine.report.words import before_and_after
from coderefine.source.target import Target

# GitHub allows 65,536 characters. Counting bytes is safe however it counts those.
MAX_BODY_BYTES = 65_000
_MAX_BYSTANDERS = 5  # lines outside the function that a suggestion may span


@dataclass(frozen=True)
class Remark:
    kind: str  # "faster": a kept candidate. "slower": the change lost time against its base.
    prefix: str  # from the repository's top to the project's root
    target: Target  # at the head
    result: Result
    timing: Speedup
    in_patch: bool = False  # the review has one patch that holds this gain and others

    @property
    def path(self) -> str:
        return self.prefix + self.target.file.path

    @property
    def key(self) -> str:
        """The same from run to run, and from commit to commit."""
        return digest(f"{self.kind} {self.prefix}{self.target.id}")

    @property
    def lines(self) -> range:
        return range(self.target.def_line, self.target.last_line + 1)

    @property
    def seconds(self) -> float:
        """Saved or lost on each call."""
        return abs(self.timing.original_seconds - self.timing.candidate_seconds)

    def replacement(self) -> Replacement | None:
        """None too if it reaches far from the function, as an added import does."""
        if self.kind != "faster" or self.result.data is None:
            return None
        found = replacement(self.target.file.data, self.result.data)
        own = range(self.target.first_line, self.target.last_line + 1)
        if not found or sum(line not in own for line in found.lines) > _MAX_BYSTANDERS:
            return None
        return found if redact(found.text) == found.text else None

    def diff(self) -> str:
        file = self.target.file
        return file_diff(file, self.result.data or file.data, self.prefix)

    def paragraphs(self, quote: Callable[[str], str] = str) -> list[str]:
        """`quote` is applied to all text that the change or a model could have shaped."""
        timing, name = self.timing, quote(f"`{self.target.name}`")
        times = before_and_after(timing)
        if self.kind == "slower":
            loss = quote(str(_inverse(timing)))
            headline = f"{name} is slower than at the base: {loss}, {times} a call."
            if self.result.verdict in ("differs", "tests-fail"):
                headline += " Its behaviour has changed too, so it may be doing more."
            return [headline]
        headline = f"{name} can be faster: {quote(str(timing))}, {times} a call."
        if timing.scaled:
            headline += " These inputs were scaled up; the gain on small ones may be less, or none."
        cause = (self.result.explanation or "").partition("Measured: ")[0].strip()  # said above
        return [headline, *filter(None, [quote(cause)]), quote(_evidence(self.result))]

    def body(self, *, suggest: Replacement | None = None, room: int = MAX_BODY_BYTES) -> str:
        """Markdown. Code is shown whole or not at all: half of it was never judged."""
        words = "\n\n".join(self.paragraphs(markup.text))
        if self.kind == "slower":
            return words
        if suggest:
            return f"{words}\n\n{markup.block('suggestion', suggest.text)}"
        if self.in_patch:  # diffs that each add an import would not apply one after another
            return f"{words}\n\nThe change is in coderefine's patch of all its suggestions."
        whole = f"{words}\n\n{markup.block('diff', self.diff())}"
        if fits(whole, room):
            return whole
        command = markup.text(f"`coderefine optimize {self.target.id}`")
        short = f"{words}\n\nThe change is too long to show; {command} looks for it again."
        return short if fits(short, room) else self.paragraphs(markup.text)[0]


def workload_loss(command: str, timing: Speedup) -> str:
    times = before_and_after(timing)
    words = f"`{command}` is slower than at the base: {_inverse(timing)}, {times} a run."
    return f"### coderefine: the workload is slower\n\n{markup.text(words)}"


def _inverse(timing: Speedup) -> Speedup:
    return replace(timing, low=1 / timing.high, ratio=1 / timing.ratio, high=1 / timing.low)


def fits(body: str, room: int = MAX_BODY_BYTES) -> bool:
    return len(body.encode()) <= room


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def noticeable(remarks: Sequence[Remark], min_speedup: float, min_saving: float) -> list[Remark]:
    """Losses first, then the gains that save the most. Each shows inputs on which it does so."""
    worthy = [remark for remark in remarks if remark.kind == "slower"]
    for remark in remarks:
        for timing in (remark.timing, *remark.result.classes) if remark.kind == "faster" else ():
            saving = timing.original_seconds - timing.candidate_seconds
            if timing.low >= min_speedup and saving >= min_saving:
                worthy.append(replace(remark, timing=timing))
                break
    return sorted(worthy, key=lambda remark: (remark.kind != "slower", -remark.seconds))


def _evidence(result: Result) -> str:
    evidence = result.evidence
    branches = "{} of {} branches of the original and {} of {} of this version".format(
        *evidence.original_branches, *evidence.candidate_branches
    )
    words = f"No difference on {count(evidence.inputs, 'input')}, which reach {branches}. "
    if evidence.tests:
        words += (
            f"Passing: {count(evidence.tests, 'test')}, {evidence.tests_reaching:,} running it."
        )
    else:
        words += "No test runs it."
    if evidence.assumed:
        words += " Assumed: " + ", ".join(f"`{each}`" for each in evidence.assumed) + "."
    if evidence.allowed:
        words += f" Allowed: {', '.join(evidence.allowed)}."
    kind, _, name = (result.author or "").partition(":")
    return words + (f" Proposed by the {kind} `{name}`." if name else "")
