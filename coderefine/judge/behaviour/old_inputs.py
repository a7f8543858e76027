"""Inputs that refuted earlier patches, or were hard to find, as plain data and back."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from coderefine.judge.inputs.trials import Origin, Role, Source, Step, Trial
from coderefine.judge.memory import Memory
from coderefine.wire.values import dumps, loads

MAX_KEPT, MAX_RARE = 30, 100
_KEY = "counterexamples"

# Gives the scenarios' (if asked with True) or the calls' that this patch has.
Sources = Callable[[bool], Sequence[Source]]


def remember(memory: Memory, trials: Sequence[Trial]) -> None:
    lines = [*(json.dumps(_plain(each)) for each in trials), *memory.get(_KEY)]
    memory.put(lambda: list(dict.fromkeys(lines))[:MAX_KEPT], _KEY)


def recalled(memory: Memory, sources: Sources) -> Iterator[Trial]:
    return _trials(memory.get(_KEY), sources)


class RareInputs:
    """Those that reached changed code which few do. The next search need not be as lucky."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, trials: Iterable[Trial]) -> None:
        made = (json.dumps(_plain(each)) for each in trials if each.origin is not Origin.REAL)
        self._lines = list(dict.fromkeys([*made, *self._lines]))[:MAX_RARE]

    def recalled(self, sources: Sources) -> Iterator[Trial]:
        return _trials(self._lines, sources)


def _trials(lines: Iterable[str], sources: Sources) -> Iterator[Trial]:
    for known in map(json.loads, lines):
        for source in (x for x in sources(known["is_scenario"]) if _name(x) == known["source"]):
            yield Trial(
                source,
                loads(known["data"]),
                tuple(Step(text, Role[role]) for text, role in known["steps"]),
                Origin[known["origin"]],
                known["seconds"],
                is_surveyed=True,  # so that all of the project's globals are watched
                least_items=known["least_items"],
                salt=known["salt"],
            )


def _name(source: Source) -> str:
    return dumps([source.id, source.site])


def _plain(trial: Trial) -> dict[str, Any]:
    return {
        "source": _name(trial.source),
        "is_scenario": trial.source.is_scenario,
        "data": trial.data_key,
        "steps": [[step.text, step.role.name] for step in trial.steps],
        "origin": trial.origin.name,
        "seconds": trial.seconds,
        "least_items": trial.least_items,
        "salt": trial.salt,
    }
