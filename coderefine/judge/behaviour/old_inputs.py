"""Inputs that refuted earlier patches, or were hard to find, as plain data and back."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.judge.memory import Memory
from coderefine.wire.values import loads

MAX_KEPT, MAX_RARE = 30, 100
_KEY = "counterexamples"

# Gives the scenarios' (if asked with True) or the calls' that this patch has.
Sources = Callable[[bool], Sequence[Source]]


def remember(memory: Memory, trials: Sequence[Trial]) -> None:
    lines = [*map(line_of, _surveyed(trials)), *memory.get(_KEY)]
    memory.put(lambda: list(dict.fromkeys(lines))[:MAX_KEPT], _KEY)


def recalled(memory: Memory, sources: Sources) -> Iterator[Trial]:
    return trials_in(memory.get(_KEY), sources)


class RareInputs:
    """Those that reached changed code which few do. The next search need not be as lucky."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, trials: Iterable[Trial]) -> None:
        made = (line_of(each) for each in _surveyed(trials) if each.origin is not Origin.REAL)
        self._lines = list(dict.fromkeys([*made, *self._lines]))[:MAX_RARE]

    def recalled(self, sources: Sources) -> Iterator[Trial]:
        return trials_in(self._lines, sources)


class Earlier(NamedTuple):
    """What other patches to this original have left for the next."""

    refutations: Memory
    rare: RareInputs
    corpus: Memory


def _surveyed(trials: Iterable[Trial]) -> Iterator[Trial]:
    """So that all of the project's globals are watched."""
    return (replace(each, is_surveyed=True) for each in trials)


def trials_in(lines: Iterable[str], sources: Sources) -> Iterator[Trial]:
    named = cache(lambda is_scenario: {_name(x): x for x in reversed(sources(is_scenario))})
    for known in map(json.loads, lines):
        if source := named(known["is_scenario"]).get(known["source"]):
            yield Trial(
                source,
                loads(known["data"]),
                tuple(Step(text, Role[role]) for text, role in known["steps"]),
                Origin[known["origin"]],
                known["seconds"],
                is_surveyed=known["is_surveyed"],
                least_items=known["least_items"],
                salt=known["salt"],
            )


def _name(source: Source) -> str:
    return ascii((source.id, source.site))


def line_of(trial: Trial) -> str:
    plain = {
        "source": _name(trial.source),
        "is_scenario": trial.source.is_scenario,
        "data": trial.data_key,
        "steps": [[step.text, step.role.name] for step in trial.steps],
        "origin": trial.origin.name,
        "seconds": trial.seconds,
        "is_surveyed": trial.is_surveyed,
        "least_items": trial.least_items,
        "salt": trial.salt,
    }
    return json.dumps(plain)
