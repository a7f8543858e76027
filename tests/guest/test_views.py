"""Two objects that a caller could tell apart have views that differ."""

import collections
import io
import itertools
import logging
import types

import pytest

from coderefine.guest import project
from coderefine.guest.effects.callbacks import shown
from coderefine.guest.encoder import Encoder
from coderefine.judge.behaviour import compare, orders
from coderefine.wire.observation import VARIABLE, Fact, Moment
from coderefine.wire.values import dumps


@pytest.fixture(autouse=True)
def as_the_project(monkeypatch):
    monkeypatch.setattr(project, "in_project", lambda name: name == __file__)


def view(value):
    encoder = Encoder({})
    encoder.items = 200
    return encoder.whole(value)


def differs(one, other):
    facts = (Fact(VARIABLE, "result", dumps(view(each))) for each in (one, other))
    old, new = ((Moment(None, (fact,), (), True),) for fact in facts)
    return any(compare.differences(old, new, compare.Rules()))


class Box:
    def __init__(self, held):
        self._held = held

    @property
    def held(self):
        return self._held


class Crate(Box): ...


class Pallet(Box): ...


class Stack:
    def __init__(self, items):
        self._items = items

    def __reversed__(self):
        return reversed(self._items)


def noted(error, note):
    error.add_note(note)
    return error


def times(factor):
    return lambda amount, factor=factor: amount * factor


HOLDERS = {
    "a group's members": lambda text: ExceptionGroup("bad", [KeyError(text)]),
    "a file's name in an error": lambda text: FileNotFoundError(2, "gone", text),
    "a note": lambda text: noted(ValueError(), text),
    "a closure's default": times,
    "a log record": lambda text: logging.makeLogRecord({"msg": text}),
    "the rest of a stream": lambda text: io.BufferedReader(io.BytesIO(text.encode())),
    "a group of groupby": lambda text: itertools.groupby([text, "long"], len),
    "a field's name": lambda text: collections.namedtuple("Row", [text])(1),
    "a namespace's names": lambda text: types.SimpleNamespace(**dict.fromkeys({"a", text})),
    "properties within properties": lambda text: Pallet(Crate(Box(text))),
    "the last of many objects": lambda text: [Box(text * (at > 900)) for at in range(1200)],
    "a conversion": lambda text: Stack([text]),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_what_it_holds_is_compared(name):
    holding = HOLDERS[name]
    assert differs(holding("a"), holding("b")) and not differs(holding("a"), holding("a"))


def test_a_callback_is_seen_to_be_given_what_plain_getters_hand_out():
    assert shown((Box(1),)) != shown((Box(2),)) and shown((Box(1),)) == shown((Box(1),))


def test_sequences_that_line_up_under_every_seed_must_still_do_so():
    def zipped(names, links):
        return view((list(names), list(links)))

    seeds = [zipped("ab", "AB"), zipped("ba", "BA")]
    assert orders.is_explained(zipped("ba", "BA"), seeds)
    assert orders.is_explained(zipped("ab", "BA"), seeds) is False
    assert orders.is_explained(
        zipped("ba", "BA"), [seeds[0], zipped("ba", "AB"), zipped("ab", "BA")]
    )
