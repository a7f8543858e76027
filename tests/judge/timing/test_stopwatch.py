"""A first pass is slower than the same code warm, so both trees must be timed alike."""

from coderefine.judge.timing import stopwatch
from coderefine.judge.trees.guests import Guest
from coderefine.wire.messages import Time

MODULE = "def f(items: list[int]):\n    return sum([each for each in items])\n"
TEST = "from m import f\ndef test():\n    assert f([1, 2]) == 3\n"


def test_an_original_that_seemed_slow_when_observed_is_warmed_up_too(court, monkeypatch):
    asked, ask = [], Guest.ask
    monkeypatch.setattr(stopwatch, "LONG_PASS", 0)
    monkeypatch.setattr(Guest, "ask", lambda me, x, *rest: asked.append(x) or ask(me, x, *rest))
    court(MODULE, TEST, same=False).judge("def f(items):\n    return sum(items)\n")
    timed = [each for each in asked if isinstance(each, Time)]
    assert {each.once for each in timed[:16]} == {False}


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
