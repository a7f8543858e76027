"""A proposer is given a task, and offers patches or declines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from coderefine.judge.verdict import Verdict
from coderefine.profiling.findings import Located
from coderefine.profiling.profile import Profile
from coderefine.refine.tree import Tree
from coderefine.result import Critique
from coderefine.source.parts import Files
from coderefine.source.target import Target


@dataclass(frozen=True)
class Proposal:
    author: str  # "rule:NAME", "model:NAME", "agent:NAME" or "file:PATH"
    files: Files  # the patch, against the task's tree
    why: str = ""  # the author's own words
    problem: str | None = None  # why it holds no usable patch, in words meant for the author too
    candidate: str | None = None  # if all that it does is to replace the place with this
    sample: int = 0
    scenarios: tuple[str, ...] = ()  # scripts that are meant to reach its lines
    is_drafted: bool = False  # its author has measured it, or an earlier form, and stands by it


@dataclass(frozen=True)
class Decline:
    reason: str
    better: str | None = None  # a target to try instead
    everywhere: bool = False  # there is nothing to gain in the whole program


@dataclass(eq=False)
class Tried:
    """A proposal, and all that the search knows of it."""

    number: int  # what prompts call it
    round: int  # 0 before the author's first
    proposal: Proposal
    verdict: Verdict
    was_run: bool = True
    critique: Critique | None = None
    scenarios: tuple[str, ...] = ()  # those of the visit's that it has been run on
    left_out: tuple[str, ...] = ()  # if it was salvaged: each change at fault, and why


@dataclass(frozen=True)
class Review:
    critique: Critique | None = None  # None if it had nothing readable to say
    scenarios: tuple[str, ...] = ()  # its doubts about correctness, as scripts


@dataclass(frozen=True)
class Task:
    place: Target
    tree: Tree  # with the steps kept so far
    profile: Profile  # of that tree
    findings: Sequence[Located]
    earlier: Sequence[str] = ()  # a line on each place tried before
    workload: str | None = None  # the path of its script
    round: int = 0
    attempts: Sequence[Tried] = ()  # at this place
    current: Tried | None = None  # the one to improve
    rehearse: Callable[[Files], Profile | Verdict] | None = None  # if drafts can be measured


class Proposer(Protocol):
    def propose(self, task: Task) -> Iterator[Proposal | Decline]:
        """One round's offers; none if every request was lost. Raises as a model's `ask` does."""


@runtime_checkable
class Critic(Protocol):
    """Reviews an attempt with the verdict in hand."""

    def review(self, task: Task, tried: Tried) -> Review: ...


@runtime_checkable
class Examiner(Protocol):
    """Reviews a patch before it is judged, so that one verdict also answers its doubts."""

    def examine(self, task: Task, proposal: Proposal) -> Review: ...
