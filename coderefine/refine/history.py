"""What a prompt says of earlier candidates, as far as `--feedback` lets it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from coderefine.options import Options
from coderefine.refine import critique, feedback
from coderefine.refine.step import Step
from coderefine.refine.templates import fenced
from coderefine.result import Finding
from coderefine.source.target import Target


@dataclass(frozen=True)
class Narrator:
    target: Target
    options: Options
    compact: bool

    def original(self, findings: Sequence[Finding]) -> str:
        return self._listing(findings, self.target) if self.options.tells_measurements else ""

    def feedback(self, step: Step) -> str:
        if not step.version:  # no run found this out, so it is told in every mode
            return f"Refused unrun: {step.verdict.reason}"
        if self.options.feedback == "generic":
            return feedback.GENERIC[self.options.goal]
        lines, findings = [], list[Finding]()
        if self.options.tells_measurements:
            lines.append(feedback.outcome(self.target, step))
            findings += step.findings
        if self.options.asks_critique and step.critique:
            lines += critique.scores_told(step.critique)
            findings += step.critique.findings
        return "\n".join(filter(None, [*lines, self._listing(findings, step.version)]))

    def histories(self, steps: Sequence[Step]) -> Iterator[str]:
        """The whole history and then ever shorter ones: old code goes first, then old attempts."""
        notes = [self.feedback(step) for step in steps]
        brief = [f"Attempt {x.number}:\n{note}" for x, note in zip(steps, notes, strict=True)]
        whole = [
            "\n".join(filter(None, [f"Attempt {x.number}:", fenced(x.offer.code), note]))
            if x.version
            else short
            for x, note, short in zip(steps, notes, brief, strict=True)
        ]
        brief = [short if note else "" for short, note in zip(brief, notes, strict=True)]
        # A small model copies whatever code it saw last, and reads slowly.
        for cut in range(0 if self.compact else len(steps)):
            yield "\n\n".join(filter(None, brief[:cut] + whole[cut:]))
        for cut in range(max(len(steps) - 2, 0) if self.compact else 0, len(steps)):
            yield "\n\n".join(filter(None, brief[cut:]))

    def _listing(self, findings: Sequence[Finding], version: Target) -> str:
        ranked = feedback.ranked(findings)
        most = 3 if self.compact else 7
        # The critique keeps one place, or a long profile would always crowd it out.
        opinion = [x for x in ranked if not x.measured][:1]
        if opinion and opinion[0] not in ranked[:most]:
            ranked = ranked[: most - 1] + opinion
        return feedback.listing(ranked[:most], version)
