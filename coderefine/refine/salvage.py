"""Finds the largest part of a refused patch that is kept, and the changes that are at fault."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Generic, TypeVar

from coderefine.judge.verdict import Verdict
from coderefine.source.parts import Change, Files, Parts

T = TypeVar("T")


@dataclass(frozen=True)
class Fault(Generic[T]):
    part: T
    verdict: Verdict  # on the parts accepted before it, with this one added


@dataclass
class Sifted(Generic[T]):
    sound: list[T] = field(default_factory=list)
    verdict: Verdict | None = None  # on the sound parts together
    faults: list[Fault[T]] = field(default_factory=list)


def sift(
    parts: Sequence[T],
    refusal: Verdict,
    judge: Callable[[Sequence[T]], Verdict],
    *,
    suspects: Callable[[Verdict], Collection[T]] = lambda verdict: (),
    culprits: Callable[[Verdict], Collection[T]] = lambda verdict: (),
    may_go_on: Callable[[], bool] = lambda: True,
) -> Sifted[T]:
    """Grow a sound set by halves: one fault among N parts costs at most 2·log2(N) verdicts.

    `refusal` is the verdict on all the parts. A right guess at its `suspects` makes it one verdict;
    its `culprits`, however many, are left out with no verdict of their own.
    """
    found = Sifted[T]()

    def is_sound(verdict: Verdict) -> bool:
        # A part too small to show a gain may do so with the next, unless speed is what was wrong.
        harmless = verdict.name == "not-faster" and not verdict.slower
        return verdict.kept or (harmless and refusal.name != "not-faster")

    def add(group: list[T], known: Verdict | None) -> bool:
        """Whether all of it was sound. `known` is the verdict that adding it would get."""
        if not known and not may_go_on():
            return False
        verdict = known or judge([x for x in parts if x in found.sound or x in group])
        if not known and is_sound(verdict):
            found.sound, found.verdict = [x for x in parts if x in found.sound + group], verdict
            return True
        if len(group) == 1:
            found.faults.append(Fault(group[0], verdict))
            return False
        if guilty := [x for x in group if x in culprits(verdict)]:
            found.faults += [Fault(x, verdict) for x in guilty]
            if others := [x for x in group if x not in guilty]:
                add(others, None)
            return False
        innocent = [x for x in group if x not in suspects(verdict)]
        first = innocent if 0 < len(innocent) < len(group) else group[: len(group) // 2]
        rest = [x for x in group if x not in first]
        add(rest, verdict if add(first, None) else None)
        return False

    if parts:
        add(list(parts), refusal)
    return found


def salvage(
    parts: Parts,
    refusal: Verdict,
    judge: Callable[[Files], Verdict],
    may_go_on: Callable[[], bool] = lambda: True,
) -> Sifted[Change]:
    """`parts.files(result.sound)` is the patch that `result.verdict` is about."""
    verdicts: dict[frozenset[Change], Verdict] = {frozenset(parts.all): refusal}

    def judged(chosen: Sequence[Change]) -> Verdict:
        # Changes that need each other make the same patch from different choices.
        whole = frozenset(parts.with_needs(chosen))
        if whole not in verdicts:
            verdicts[whole] = judge(parts.files(chosen))
        return verdicts[whole]

    def holding(functions: Collection[str]) -> list[Change]:
        return [x for x in parts.changes if any(y.id in functions for y in parts.with_needs([x]))]

    @cache
    def suspects(said: str, functions: tuple[str, ...]) -> list[Change]:
        named, ran = [x for x in parts.changes if _is_named(parts, x, said)], holding(functions)
        guesses = ([x for x in named if x in ran], named, ran)
        return next((x for x in guesses if 0 < len(x) < len(parts.changes)), [])

    return sift(
        parts.changes,
        refusal,
        judged,
        suspects=lambda verdict: suspects(_words(verdict), verdict.functions),
        culprits=lambda verdict: holding({each.function for each in verdict.missed}),
        may_go_on=may_go_on,
    )


def _words(verdict: Verdict) -> str:
    return " ".join([verdict.reason, str(verdict.counterexample), *map(str, verdict.failed_tests)])


def _is_named(parts: Parts, change: Change, said: str) -> bool:
    """Whether a verdict's words speak of it, or quote one of its new lines."""
    for each in parts.with_needs([change]):
        name = each.name.rpartition(".")[2] or each.path
        lines = {x.strip() for x in each.new.split("\n")} - {
            x.strip() for x in each.old.split("\n")
        }
        if re.search(rf"[`.: ]{re.escape(name)}[`(]", said) or any(f"`{x}`" in said for x in lines):
            return True
    return False
