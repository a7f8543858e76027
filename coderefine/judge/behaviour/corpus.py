"""All the inputs of the last whole search, with the original's answers, for the next patch."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from coderefine.judge.behaviour import old_inputs
from coderefine.judge.behaviour.comparison import Checked, Comparison
from coderefine.judge.behaviour.focus import RARE
from coderefine.judge.behaviour.oracle import is_lasting
from coderefine.judge.inputs.trials import Source
from coderefine.judge.inputs.views import Seen
from coderefine.judge.memory import MAX_CHARACTERS, Memory
from coderefine.wire import codec
from coderefine.wire.digests import digested
from coderefine.wire.observation import Observation

BATCH_SECONDS = 0.05
MAX_WHOLE = MAX_CHARACTERS // 2  # of answers that no digest can stand for; quoting adds the rest
_KEY = "corpus"


class Steering(NamedTuple):
    """What a search takes from its patch. One that brings nothing more needs no other inputs."""

    original: str  # the key of the tree, which covers the functions that change
    features: Sequence[str]  # of the patch's code
    leads: Sequence[str]

    def covers(self, later: "Steering") -> bool:
        is_known = {*later.features} <= {*self.features} and {*later.leads} <= {*self.leads}
        return later.original == self.original and is_known


class Reach(NamedTuple):
    hits: Mapping[str, int]  # how many inputs met each place that a search aims at
    has_scenarios: bool

    def is_matched_by(self, later: "Reach") -> bool:
        """Whether each place is met so often that a search would leave it, or as often as here."""
        return all(count >= min(RARE, self.hits.get(x, RARE)) for x, count in later.hits.items())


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
    reach: Reach
    batches: Sequence[Batch]


def remember(memory: Memory, steering: Steering, reach: Reach, comparison: Comparison) -> None:
    oracle = comparison.oracle
    known = {x: oracle[x.trial] for x in comparison.checked.values() if oracle.knows(x.trial)}
    whole = (y.moments + y.observation.ending for x, y in known.items() if not x.is_equal)
    if sum(len(x.view) for each in whole for moment in each for x in moment.facts) < MAX_WHOLE:
        memory.put(lambda: map(json.dumps, [steering, reach, *_batches(known)]), _KEY)


def recalled(memory: Memory) -> Corpus | None:
    if not (lines := memory.get(_KEY)):
        return None
    steering, reach, *rest = map(json.loads, lines)
    batches = [Batch(seconds, [Entry(*each) for each in entries]) for seconds, entries in rest]
    return Corpus(Steering(*steering), Reach(*reach), batches)


def _batches(known: Mapping[Checked, Seen]) -> Iterator[Batch]:
    by_source: dict[Source, list[Checked]] = {}
    for each in known:
        by_source.setdefault(each.trial.source, []).append(each)
    for group in by_source.values():
        seconds, entries = 0.0, list[Entry]()
        for each in group:
            entries.append(_entry(each, known[each].observation))
            seconds += each.seconds
            if seconds > BATCH_SECONDS or each is group[-1]:
                yield Batch(seconds, entries)
                seconds, entries = 0.0, []


def _entry(checked: Checked, seen: Observation) -> Entry:
    """A digest can only show that two are equal, so what was merely excused is kept whole."""
    line = old_inputs.line_of(checked.trial)
    if is_lasting(checked.trial):
        return Entry(line, "", False)
    return Entry(line, codec.encode(digested(seen) if checked.is_equal else seen), checked.is_equal)
