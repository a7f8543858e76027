"""A later patch to the same original starts from what earlier runs learnt."""

import sys

import pytest

from coderefine.jobs.base import verify_change
from coderefine.jobs.change import since
from coderefine.judge.memory import Memory
from coderefine.judge.search import Search
from coderefine.judge.trees.guests import Guest
from coderefine.options import Options
from coderefine.progress import silent
from coderefine.wire.messages import RunTests

SORTED = "def dedupe(items):\n    return sorted(set(items))\n"


@pytest.fixture
def verify(cart, monkeypatch):
    """verify(code) is the verdict, and how often the original's tests were run and recorded."""
    cart.commit()
    requests, start = [], Guest.start
    monkeypatch.setattr(Guest, "start", lambda x, y, z: requests.append(y) or start(x, y, z))
    options = Options(python=sys.executable, same=True, env=("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",))

    def run(code):
        requests.clear()
        cart.write({"cart.py": code})
        patch = verify_change(cart.root, since(cart.root, "HEAD"), options, silent).patch
        return patch, sum(type(each) is RunTests and each.record for each in requests)

    return run


def test_a_fault_that_stays_is_refused_at_once_and_a_mended_patch_is_kept(verify, cart):
    first, recordings = verify(SORTED)
    assert (first.verdict, recordings) == ("differs", 1)

    again, recordings = verify(SORTED.replace("set(items)", "{*items}"))
    assert (again.verdict, again.reproducer, recordings) == ("differs", first.reproducer, 0)
    assert "no test was run" in again.reason and not again.evidence.tests

    mended, recordings = verify(cart.FAST)
    assert (mended.verdict, mended.evidence.tests, recordings) == ("same", 1, 0)

    cart.write({"test_more.py": "def test_more():\n    assert True\n"})
    cart.git("add", "test_more.py")
    cart.git("commit", "-qm", "more")
    later, recordings = verify(cart.FAST)
    assert (later.verdict, later.evidence.tests, recordings) == ("same", 2, 1)


def test_an_old_counterexample_comes_before_any_new_input(verify, monkeypatch):
    verify(SORTED)
    monkeypatch.setattr("coderefine.judge.judge.still_standing", lambda *_: None)
    monkeypatch.setattr(Search, "_varier", lambda *_: pytest.fail("the search began"))
    assert verify(SORTED.replace("set(items)", "{*items}"))[0].verdict == "differs"


class Shelf:
    def __init__(self, **stored):
        self.read, self.write = stored.get, stored.__setitem__


def test_secrets_and_the_largest_entries_are_not_kept(monkeypatch):
    monkeypatch.setattr("coderefine.judge.memory.MAX_CHARACTERS", 100)
    shelf, entries = Shelf(), {"small": ["1", "2"], "large": ["1" * 200], "secret": ['"hunter2"']}
    memory = Memory("m", shelf, lambda text: text.replace("hunter2", "$TOKEN"))
    for key in entries:
        memory.put(lambda key=key: entries[key], key)
    memory.save()
    assert [Memory("m", shelf).get(key) for key in entries] == [["1", "2"], [], []]
    memory.wipe()
    assert Memory("m", shelf).get("small") == []
    assert Memory("m", Shelf(m=b"damaged")).get("small") == []
