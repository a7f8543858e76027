"""A patch that brings nothing new to search for meets the inputs of the last search."""

import sys

import pytest

from coderefine.jobs.base import verify_change
from coderefine.jobs.change import since
from coderefine.judge.behaviour import corpus, replay
from coderefine.judge.search import Search
from coderefine.judge.session import Session
from coderefine.options import Options
from coderefine.progress import silent
from coderefine.wire.digests import digested
from coderefine.wire.observation import BlindSpot, Fact, Moment, Observation

STOCK = """\
class Stock:
    def __init__(self):
        self._moves = []

    def move(self, name: str, count: int):
        self._moves.append((name, count))

    def level(self, name: str):
        return sum(count for each, count in self._moves if each == name)
"""
INDEXED = """\
class Stock:
    def __init__(self):
        self._levels = {}

    def move(self, name: str, count: int):
        self._levels[name] = self._levels.get(name, 0) + count

    def level(self, name: str):
        return self._levels.get(name, 0)
"""
TIDIED = INDEXED.replace("self._levels.get(name, 0) + count", "self.level(name) + count")
TESTS = """\
from stock import Stock

def test_level():
    stock = Stock()
    stock.move("tea", 3)
    stock.move("jam", 4)
    assert stock.level("tea") == 3
"""


@pytest.fixture
def verify(workdir, monkeypatch):
    """verify(code) is the verdict, and whether a search was needed for it."""
    workdir.write({"stock.py": STOCK, "test_stock.py": TESTS}).commit()
    searches, search = [], Search._search
    monkeypatch.setattr(Search, "_search", lambda *x, **y: searches.append(x) or search(*x, **y))
    options = Options(python=sys.executable, same=True, env=("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",))

    def run(code):
        searches.clear()
        workdir.write({"stock.py": code})
        patch = verify_change(workdir.root, since(workdir.root, "HEAD"), options, silent).patch
        return patch, bool(searches)

    return run


def test_every_input_runs_again_and_a_fault_shows_on_one_of_them(verify, monkeypatch):
    first, has_searched = verify(INDEXED)
    assert (first.verdict, has_searched) == ("same", True)

    twins, beside = [], Session.beside
    monkeypatch.setattr(Session, "beside", lambda *x: twins.append(x) or beside(*x))
    monkeypatch.setattr(replay, "START_SECONDS", 1e-9)
    monkeypatch.setattr(replay.os, "cpu_count", lambda: 2)
    second, has_searched = verify(TIDIED)
    assert (second.verdict, has_searched, len(twins)) == ("same", False, 1)
    assert second.evidence.inputs == first.evidence.inputs > 100
    assert second.evidence.scenarios == first.evidence.scenarios > 20

    wrong, has_searched = verify(INDEXED.replace("self._levels.get(name, 0) + count", "count"))
    assert (wrong.verdict, has_searched, bool(wrong.reproducer)) == ("differs", False, True)


def test_whatever_could_steer_a_search_elsewhere_gets_one(verify):
    verify(INDEXED)
    lead, has_searched = verify(INDEXED.replace("_levels", "_totals"))
    assert (lead.verdict, has_searched) == ("same", True)

    verify(INDEXED)
    never = "if self is name:\n            return None\n        self._levels[name] ="
    unreached, has_searched = verify(INDEXED.replace("self._levels[name] =", never))
    assert (unreached.reason_code, has_searched) == ("unreached-line", True)

    constant, has_searched = verify(INDEXED.replace("+ count", "+ count * (count != 731)"))
    assert (constant.verdict, has_searched) == ("differs", True)


def test_a_remembered_answer_refuses_nothing(verify, monkeypatch):
    with monkeypatch.context() as spoilt:
        spoilt.setattr(corpus, "digested", lambda seen: seen._replace(moments=seen.moments[::-1]))
        first, _ = verify(INDEXED)
    second, _ = verify(TIDIED)
    assert (second.verdict, second.evidence.inputs) == ("same", first.evidence.inputs)


def test_a_search_that_ran_out_of_time_is_not_kept(verify, monkeypatch):
    with monkeypatch.context() as hurried:
        hurried.setattr(Search, "_seconds", 0.0)
        assert verify(INDEXED)[0].evidence.out_of_time
    again, has_searched = verify(INDEXED)
    assert (again.verdict, has_searched) == ("same", True)


def test_a_digest_tells_facts_apart_and_spares_those_beside_a_blind_spot():
    def seen(*facts, spots=()):
        return Observation((Moment(None, tuple(Fact("variable", *x) for x in facts), spots, True),))

    ways = [
        seen(),
        seen(("a", "1")),
        seen(("a", "2")),
        seen(("b", "1")),
        seen(("a", "1"), ("", "")),
    ]
    assert len({digested(each) for each in ways}) == len(ways)
    blind = seen(("a", "1"), spots=(BlindSpot("opaque", "Handle", "a"),))
    assert digested(blind) == blind
