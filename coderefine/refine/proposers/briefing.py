"""What a model or an agent is told of a task, as far as `--feedback` lets it."""

from dataclasses import dataclass

from coderefine.options import Options
from coderefine.profiling.findings import Located
from coderefine.refine import call_tree, critique, feedback
from coderefine.refine.listing import Listing
from coderefine.refine.proposers import outcomes
from coderefine.refine.proposers.protocol import Task, Tried
from coderefine.refine.templates import fenced

_MOST_FINDINGS = 12
_LONGEST_REASON = 1500


@dataclass(frozen=True)
class Briefing:
    task: Task
    options: Options

    def values(self) -> dict[str, str]:
        """For a template, apart from the code."""
        task, current = self.task, self.task.current
        workload = self.options.workload
        others = (self._summary(x) for x in task.attempts if x is not current)
        return {
            "name": task.place.id,
            "goal": f"the workload `{workload}`" if workload else "the code that its tests run",
            "profile": self._profile() if self.options.tells_measurements else "",
            "workload": self._workload(),
            "history": "\n".join([*task.earlier, *others]),
            "candidate": self.diff(current) if current else "",
            "feedback": self.feedback(current, in_full=True) if current else "",
        }

    def diff(self, tried: Tried) -> str:
        return fenced(self.task.tree.diff(tried.proposal.files), "diff")

    def feedback(self, tried: Tried, *, in_full: bool = False) -> str:
        verdict = tried.verdict
        if not tried.was_run:  # no run found this out, so it is told in every mode
            return f"Refused unrun: {verdict.reason}"
        if self.options.feedback == "generic":
            return feedback.GENERIC["speed"]
        lines = []
        if self.options.tells_measurements:
            lines.append(f"Verdict: {verdict.name}. {outcomes.reason(verdict)}")
            if verdict.counterexample or verdict.failed_tests:
                lines.append(feedback.fault(verdict))
            if in_full:
                lines += outcomes.remedy(verdict, writes_scenarios=not self.options.agent_command)
                lines += outcomes.of_scenarios(tried)
            lines += [f"Left out: {fault}" for fault in tried.left_out]
        if review := tried.critique:
            lines += critique.scores_told(review)
            lines += [f"- {x.severity}, {x.kind}: {x.advice}" for x in review.findings]
        return "\n".join(lines)

    def _summary(self, tried: Tried) -> str:
        said = " ".join(tried.proposal.why.split())[:_LONGEST_REASON]
        told = self.feedback(tried).replace("\n", "\n  ")
        return f"- Attempt {tried.number} here, by {tried.proposal.author}: {said}\n  {told}"

    def _workload(self) -> str:
        task = self.task
        listing = Listing(task.tree, task.profile if self.options.tells_measurements else None)
        return f"{task.workload}\n{listing.script(task.workload)}" if task.workload else ""

    def _profile(self) -> str:
        found = sorted(self.task.findings, key=lambda x: -x.share)[:_MOST_FINDINGS]
        findings = ["", "Findings:", *map(self._finding, found)] if found else []
        return "\n".join(
            [call_tree.describe(self.task.profile, self.task.tree.in_reach), *findings]
        )

    def _finding(self, located: Located) -> str:
        function, finding = located.function, located.finding
        at = feedback.at_line(finding, self.task.tree.file(function.path or "").lines)
        return f"- {finding.severity}, {finding.kind}, in {function.id}{at}: {finding.advice}"
