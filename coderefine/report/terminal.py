"""Results as a person reads them in a terminal or a CI log."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from coderefine.judge.verdict import KEPT, Speedup
from coderefine.report import words
from coderefine.report.result import AttemptResult, Result
from coderefine.report.steps import Salvaged, StepResult
from coderefine.report.text import printable
from coderefine.result import Finding

_DIFF_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan"}
_COLOURS = {"kept": "bold green", "unsure": "bold yellow", "wrong": "bold red"}
_LABEL = 13


class Terminal:
    def __init__(self) -> None:
        self._console = Console(highlight=False, soft_wrap=True)
        self._width = min(self._console.width, 100)

    def result(self, result: Result, *, diff: bool = True) -> None:
        self._line((result.target, "bold"), ("  ", ""), (result.verdict, _colour(result.verdict)))
        if result.diff and diff:
            self._diff(result.diff)
        timing = str(result.timing or "")
        if not (result.kept and timing and timing in result.reason):
            self.paragraph(result.reason, "  ")
        if result.counterexample and not result.attempts:
            self._code(result.counterexample)
        for test in result.failed_tests[:3]:
            self._code(f"{test.name}\n" + textwrap.indent(test.message.strip()[:400], "  "))
        if result.timing and (result.kept or timing not in result.reason):
            self.row("speed-up", f"{timing}\n{words.per_call(result.timing)}")
        for other in result.classes:
            if other != result.timing and result.kept:
                self.row("", str(other))
        self._details(result)
        for attempt in result.attempts:
            if attempt.verdict not in KEPT:
                self._refusal(attempt, result)
        self.row("tokens", words.tokens(result))
        if result.cached:
            self.row("stored", "from an earlier run of the same files and settings")
        self._console.print()

    def patch(self, whole: Result, entries: Sequence[Result], *, diff: bool = True) -> None:
        self.result(whole, diff=diff)
        for each in entries:
            is_aside = each.verdict != whole.verdict and not whole.kept
            verdict = ("", "") if is_aside else (f"  {each.verdict}", _colour(each.verdict))
            if whole.kept and not each.kept:
                verdict = (f"  {words.aside(whole, each)}", "dim")
            self._line((f"  {each.target}", ""), verdict)
        if whole.reproducer:
            self._console.print()
            self.paragraph(
                f"--emit-tests writes the difference as a test, {whole.reproducer.path}."
            )

    def steps(self, steps: Sequence[StepResult]) -> None:
        for number, step in enumerate(steps, 1):
            self._console.print()
            self._line((f"step {number}", "bold"), (f"  {words.share(step)}".rstrip(), ""))
            self.row("changes", ", ".join(step.changed))
            self.row("speed-up", str(step.timing or ""))
            self.row("written by", words.author(step.author))
            self.row("why", step.reason)
            self.row("left out", "\n".join(step.left_out))
        if steps:
            self._console.print()

    def salvaged(self, salvaged: Salvaged) -> None:
        self._console.print()
        for fault in salvaged.faults:
            self._line((f"at fault: {fault.change}", "bold"), (f"  {fault.verdict}", "bold red"))
            self.paragraph(fault.reason, "  ")
            if fault.counterexample:
                self._code(fault.counterexample)
            self._console.print()
        self.result(salvaged.result)

    def summary(self, results: Sequence[Result], program: Speedup | None) -> None:
        if len(results) > 1:
            self.paragraph(words.tally(results))
        if program:
            self.paragraph(f"The whole program: {program}.")

    def regression(self, result: Result, base: str) -> None:
        self._line((result.target, "bold"), (f"  slower than at {base}", "bold red"))
        if result.timing:
            self.row("speed", f"{result.timing}\n{words.per_call(result.timing)}")
        self._details(result)
        self._console.print()

    def ranked(self, target: str, share: float, findings: Sequence[Finding]) -> None:
        self._line((target, "bold"), (f"  {share:.1%} of the time" if share >= 5e-4 else "", ""))
        for finding in findings:
            self.row(f"line {finding.line}", f"{finding.severity}: {finding.advice}")
        self._console.print()

    def paragraph(self, text: str, indent: str = "") -> None:
        for line in self._wrap(text, len(indent)):
            self._line((indent + line, ""))

    def _details(self, result: Result) -> None:
        if result.growth and len(set(result.growth)) > 1:
            self.row("growth", " → ".join(result.growth))
        if result.waivers and ",".join(result.waivers) not in result.reason:
            self.row("to accept", f"--allow {','.join(result.waivers)}")
        if result.evidence.inputs or result.evidence.tests:
            self.row("tested", words.tested(result.evidence))
        for label, text in words.caveats(result.evidence):
            self.row(label.lower(), text)
        if result.kept:
            self.row("assumed", "; ".join(result.evidence.assumed))
            self.row("allowed", ", ".join(result.evidence.allowed))
            if result.complexity:
                self.row("complexity", "{} → {}".format(*result.complexity))
            self.row("written by", words.author(result.author))
            self.row("why", result.explanation or "")

    def _refusal(self, attempt: AttemptResult, result: Result) -> None:
        who = f"round {attempt.round}" if attempt.round else words.author(attempt.author)
        reason = "as above" if attempt.reason == result.reason else attempt.reason
        self.row("refused", f"{who}, {attempt.verdict}: {reason}")
        if attempt.counterexample:
            self._code(attempt.counterexample, _LABEL + 2)

    def _diff(self, diff: str) -> None:
        for line in printable(diff).removesuffix("\n").split("\n"):
            style = next((x for mark, x in _DIFF_STYLES.items() if line.startswith(mark)), "")
            self._line((line, style))
        self._console.print()

    def _code(self, code: str, indent: int = 4) -> None:
        self._line((textwrap.indent(code, " " * indent), "cyan"))

    def row(self, label: str, text: str) -> None:
        for line in self._wrap(text, _LABEL + 1):
            self._line((f"  {label:<{_LABEL - 1}}", "dim"), (line, ""))
            label = ""

    def _wrap(self, text: str, used: int) -> list[str]:
        wrapper = textwrap.TextWrapper(
            max(self._width - used, 20), break_long_words=False, break_on_hyphens=False
        )
        return [line for part in printable(text).split("\n") for line in wrapper.wrap(part)]

    def _line(self, *parts: tuple[str, str]) -> None:
        self._console.print(Text.assemble(*((printable(text), style) for text, style in parts)))


def _colour(verdict: str) -> str:
    return _COLOURS[words.mood(verdict)]
