"""What makes the judge quick must not change what it finds."""

import pytest

from coderefine.judge import stages
from coderefine.judge.trees.workspace import Workspace

TOTAL = "def f(xs: list[int]) -> int:\n    return sum(xs)\n"
TESTS = "from m import f\ndef test():\n    assert f([1] * 24) == 24\n"


def test_a_round_tests_only_what_may_fail_the_tests_or_be_kept(court):
    judge = court(TOTAL, TESTS)
    refuted = judge.judge("def f(xs):\n    return sum(map(abs, xs))")
    assert (refuted.name, refuted.evidence.tests) == ("differs", 0)
    again = judge.judge("def f(xs):\n    return sum(abs(x) for x in xs)")
    assert again.counterexample.call == refuted.counterexample.call == "f([-1])"
    assert judge.judge("def f(xs):\n    return 0").name == "tests-fail"
    assert judge.judge("def f(xs):\n    return sum(xs[::-1])").evidence.tests == 1
    assert judge.verify("def f(xs):\n    return sum(map(abs, xs))").evidence.tests == 1


def test_a_first_run_of_the_tests_that_is_cut_short_refuses_nothing(court, monkeypatch):
    monkeypatch.setattr(stages, "FIRST_PATIENCE", 0.001)
    verdict = court(TOTAL, TESTS).verify("def f(xs):\n    return sum(xs[::-1])")
    assert (verdict.name, verdict.evidence.tests) == ("same", 1)


def test_the_tests_runner_goes_on_to_confirm_a_difference(court, monkeypatch):
    seeds, spawn = [], Workspace.spawn_guest
    monkeypatch.setattr(
        Workspace, "spawn_guest", lambda *given, **how: seeds.append(given) or spawn(*given, **how)
    )
    verdict = court(TOTAL, TESTS).verify("def f(xs):\n    return sum(map(abs, xs))")
    assert verdict.counterexample.call == "f([-1])"
    assert sorted(seed for _, seed in seeds) == [0, 0, 1, 1]


@pytest.mark.slow
def test_a_size_whose_inputs_take_long_to_build_is_not_timed(court):
    module = """\
class Index:
    def __init__(self, words: list[str]):
        self.words = words
        sum(range(len(words) ** 2 * 100))
def f(index: Index):
    return len(index.words)
"""
    tests = "from m import Index, f\ndef test():\n    assert f(Index(['a', 'b'])) == 2"
    verdict = court(module, tests, same=False).judge(module[module.index("def f") :])
    assert [each.size for each in verdict.classes if each.scaled] == [50]
