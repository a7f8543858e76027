"""A gain in what is timed must not hide a loss elsewhere."""

from itertools import combinations

import pytest

from coderefine.judge import speed
from coderefine.judge.inputs.constants import Constants
from coderefine.judge.inputs.scale import Scaler
from coderefine.judge.inputs.shapes import Learner
from coderefine.wire.messages import Hint
from coderefine.wire.values import Node, record

MODULE = """\
def f(items: list[int]):
    for each in items:
        if each < 0:
            return True
        sum(range(100))
    return False
"""
TEST = """\
from m import f
def test():
    assert not f(list(range(4000))) and f(list(range(-1, 4000)))
"""


def test_a_patch_may_not_work_through_what_the_original_leaves_early(court):
    judge = court(MODULE, TEST, same=False)
    eager = judge.judge("def f(items):\n    return any([each < 0 for each in items])\n")
    assert eager.name == "not-faster"
    assert "1 recorded call that the original ends early" in eager.reason
    assert judge.judge("def f(items):\n    return any(each < 0 for each in items)\n").kept


def test_a_function_past_those_timed_in_full_may_not_lose(judged, monkeypatch):
    monkeypatch.setattr(speed, "MAX_TIMED_CALLERS", 1)
    module = "def first(x: bool):\n    return {}\ndef second(x: bool):\n    return {}\n"
    slowly = "sum(range(20_000)) * 0 or 0"
    verdict = judged(
        {"m.py": module.format(slowly, 0)}, {"m.py": module.format(0, slowly)}, same=False
    )
    assert verdict.reason_code == "slower" and "`second`" in verdict.reason


@pytest.mark.slow
def test_a_table_built_on_import_counts_as_memory(judged):
    module = "{}\ndef f(x: bool):\n    return {}\n"
    old, new = module.format("", "sum(range(20_000)) * 0"), module.format("_T = b'x' * 2**28", 0)
    assert judged({"m.py": old}, {"m.py": new}, same=False).reason_code == "memory"


def test_the_largest_call_is_not_nearly_sorted():
    call = record("call", None, {"items": Node("list", None, [1, 2, 3])})
    form = Learner(Constants()).call(Hint("call"), [call])
    (items,) = Scaler(call, form, set()).scaled(300, "mixed").children
    inverted = [one > other for one, other in combinations(items.children, 2)]
    assert 0.4 < sum(inverted) / len(inverted) < 0.6
