"""A step of a climb is searched less than the sum, but never less than its lines need."""

from coderefine.judge import search
from coderefine.judge.judge import Judge
from coderefine.source.patch import Patch

MODULE = """\
class Tally:
    def __init__(self):
        self._counts = []

    def add(self, count):
        self._counts.append(count)

    def total(self):
        return sum(self._counts)

    def sign(self):
        if sum(self._counts) < 0:
            return -1
        return 1
"""
TESTS = """\
from m import Tally

def test_tally():
    tally = Tally()
    tally.add(2)
    tally.add(3)
    assert (tally.total(), tally.sign()) == (5, 1)
"""
PATCHED = MODULE.replace("return sum(self._counts)", "return sum(iter(self._counts))").replace(
    "if sum(self._counts) < 0:\n            return -1",
    "if sum(iter(self._counts)) < 0:\n            return 0 - 1",
)


def test_only_a_step_has_its_planned_variations_cut(session, monkeypatch):
    judge = Judge(session({"m.py": MODULE, "test_m.py": TESTS}))
    patch = Patch({"m.py": PATCHED.encode()})
    began = []
    planned = search.ScenarioSearch.crossed

    def crossed(self, siblings, deadline):
        began.append(search.time.monotonic() < deadline)
        planned(self, siblings, deadline)

    monkeypatch.setattr(search, "IN_A_STEP", 0)
    monkeypatch.setattr(search.ScenarioSearch, "crossed", crossed)
    # No test makes the total negative, so a keep shows that the search still went there.
    assert [judge.judge(patch, final=final).name for final in (False, True)] == ["same", "same"]
    assert began == [False, True]
