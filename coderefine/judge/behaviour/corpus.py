"""All the inputs of the last whole search, with the original's answers, for the next patch."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from coderefine.guest.masks import digested
from coderefine.judge.behaviour import old_inputs
from coderefine.judge.behaviour.comparison import Comparison
from coderefine.judge.behaviour.oracle import is_lasting
from coderefine.judge.inputs.trials import Source, Trial
from coderefine.judge.memory import MAX_CHARACTERS, Memory
from coderefine.wire import codec
from coderefine.wire.observation import Observation

BATCH_SECONDS = 0.05
MAX_WHOLE = MAX_CHARACTERS // 2  # of answers that no digest can stand for; quoting adds the rest
# Roughly what observing costs a guest, for each step and for each character that it shows.
STEP_SECONDS, CHARACTER_SECONDS = 6e-5, 1.2e-7
_KEY = "corpus"


class Steering(NamedTuple):
    """All that a search took from its patch. One that brings nothing more needs no other inputs."""

    original: str  # the key of the tree, which covers the functions that change
    features: Sequence[str]  # of the patch's code
    leads: Sequence[str]
    hits: Mapping[str, int]  # how many inputs met each place that the search aims at
    has_scenarios: bool


class Entry(NamedTuple):
    trial: str
    answer: str  # empty if the oracle remembers it anyway
    is_digested: bool


class Batch(NamedTuple):
    """Of one source, since a guest sets up each test once for a batch."""

    seconds: float
    entries: Sequence[Entry]


class Corpus(NamedTuple):
    steering: Steering
    batches: Sequence[Batch]


def remember(memory: Memory, steering: Steering, comparison: Comparison) -> None:
    def lines() -> Iterator[str]:
        return map(json.dumps, [steering, *_batches(comparison)])

    oracle, whole = comparison.oracle, (comparison.checked.get(x) for x in comparison.unlike)
    if sum(_shown(oracle[x].observation) for x in whole if x and oracle.knows(x)) < MAX_WHOLE:
        memory.put(lines, _KEY)


def recalled(memory: Memory) -> Corpus | None:
    if not (lines := memory.get(_KEY)):
        return None
    steering, *batches = map(json.loads, lines)
    return Corpus(Steering(*steering), [Batch(x, [*map(Entry._make, y)]) for x, y in batches])


def _batches(comparison: Comparison) -> Iterator[Batch]:
    by_source: dict[Source, list[Trial]] = {}
    for trial in filter(comparison.oracle.knows, comparison.checked.values()):
        by_source.setdefault(trial.source, []).append(trial)
    for trials in by_source.values():
        seconds, entries = 0.0, list[Entry]()
        for trial in trials:
            seen = comparison.oracle[trial].observation
            entries.append(_entry(trial, seen, is_exact=trial.key not in comparison.unlike))
            seconds += _seconds(seen)
            if seconds > BATCH_SECONDS or trial is trials[-1]:
                yield Batch(seconds, entries)
                seconds, entries = 0.0, []


def _entry(trial: Trial, seen: Observation, *, is_exact: bool) -> Entry:
    """A digest can only show that two are equal, so what was merely excused is kept whole."""
    if is_lasting(trial):
        return Entry(old_inputs.line_of(trial), "", False)
    answer = codec.encode(digested(seen) if is_exact else seen)
    return Entry(old_inputs.line_of(trial), answer, is_exact)


def _shown(seen: Observation) -> int:
    return sum(len(fact.view) for each in (*seen.moments, *seen.ending) for fact in each.facts)


def _seconds(seen: Observation) -> float:
    observing = STEP_SECONDS * (2 + len(seen.moments)) + CHARACTER_SECONDS * _shown(seen)
    return seen.seconds + seen.building_seconds + observing
