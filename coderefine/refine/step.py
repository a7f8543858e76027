"""A candidate and all that the search knows of it."""

from dataclasses import dataclass

from coderefine.judge.verdict import Verdict
from coderefine.result import Attempt, Critique, Finding
from coderefine.source.target import Target


@dataclass(frozen=True)
class Offer:
    """A candidate as it arrives."""

    author: str
    code: str
    round: int = 0
    sample: int = 0
    why: str = ""  # the author's own words
    problem: str | None = None  # why the reply held no usable code


@dataclass(eq=False)
class Step:
    number: int  # what prompts call it
    offer: Offer
    verdict: Verdict
    version: Target | None = None  # in its file; None if it was refused without being run
    findings: tuple[Finding, ...] = ()  # measured ones
    critique: Critique | None = None

    def attempt(self) -> Attempt:
        return Attempt(self.offer.round, self.offer.author, self.verdict, self.critique)
