"""A first pass is slower than the same code warm, so both trees must be timed alike."""

import pytest

from coderefine.judge.criteria import Code, Refusal
from coderefine.judge.timing import stopwatch
from coderefine.judge.trees.guests import Guest
from coderefine.wire.messages import Time

MODULE = "def f(items: list[int]):\n    return sum([each for each in items])\n"
TEST = "from m import f\ndef test():\n    assert f([1, 2]) == 3\n"


@pytest.fixture
def timed(monkeypatch):
    """The requests for samples."""
    asked, ask = [], Guest.ask

    def noted(guest, request, patience):
        asked.extend([request] * isinstance(request, Time))
        return ask(guest, request, patience)

    monkeypatch.setattr(Guest, "ask", noted)
    return asked


def test_an_original_that_seemed_slow_when_observed_is_warmed_up_too(court, timed, monkeypatch):
    monkeypatch.setattr(stopwatch, "LONG_PASS", 0)
    court(MODULE, TEST, same=False).judge("def f(items):\n    return sum(items)\n")
    assert {each.once for each in timed[:16]} == {False}


def test_only_a_candidate_with_threads_gets_every_core(court, timed):
    judge, candidate = court(MODULE, TEST, same=False), "def f(items):\n    return sum(items)\n"
    judge.judge(candidate)
    assert timed and None not in {each.core for each in timed}
    timed.clear()
    judge.judge("import threading\n" + candidate.replace("return", "return threading and"))
    assert {each.core for each in timed} == {None}


def test_a_change_that_cannot_be_timed_is_not_passed_as_timed(court, monkeypatch):
    def fail(*_, **__):
        raise Refusal(Code.CRASHES, what="fails while timed")

    monkeypatch.setattr(stopwatch.InputWatch, "sample", fail)
    changed = {"m.py": MODULE.replace("each", "one").encode()}
    assert court(MODULE, TEST, same=False).time_change(changed).name == "crashed"


def test_a_function_that_opens_its_own_database_can_be_timed(court):
    module = """\
import sqlite3

def f(count: int):
    db = sqlite3.connect(":memory:")
    return sum(db.execute("SELECT 1").fetchone()[0] for _ in range(min(count, 300)))
"""
    test = "from m import f\ndef test():\n    assert f(300) == 300\n"
    candidate = (
        "def f(count):\n    sqlite3.connect(':memory:')\n    return max(0, min(count, 300))\n"
    )
    assert court(module, test, same=False).judge(candidate).speedup
