"""The static rules propose, with no model."""

from collections.abc import Iterator
from dataclasses import dataclass

from coderefine import rules
from coderefine.refine.proposers.candidates import Tidy, proposal_of
from coderefine.refine.proposers.protocol import Proposal, Task
from coderefine.refine.step import Offer
from coderefine.source.target import Target

MOST = 6  # candidates judged for one target


def offers(target: Target, most: int = MOST) -> Iterator[Offer]:
    findings = rules.findings(target)
    for name, code in rules.candidates(target)[:most]:
        why = next((f"It removes waste: {x.advice}" for x in findings if x.kind == name), "")
        yield Offer(f"rule:{name}", code, why=why)


@dataclass(frozen=True)
class RulesProposer:
    tidy: Tidy
    most: int = MOST

    def propose(self, task: Task) -> Iterator[Proposal]:
        return (proposal_of(task.place, x, self.tidy) for x in offers(task.place, self.most))
