"""What makes the judge quick must not change what it finds."""

import os

import pytest
from coderefine.judge.guest import names, sites
from coderefine.judge.size_classes import size_classes
from coderefine.judge.stopwatch import growth
from coderefine.judge.subject import Trial

from coderefine.judge import spelling, subject
from coderefine.judge.inputs import recipes
from coderefine.judge.recording import Recorded, distinct

TOTAL = "def f(xs: list[int]) -> int:\n    return sum(xs)\n"
TESTS = "from m import f\ndef test():\n    assert f([1] * 24) == 24\n"
two_cores = pytest.mark.skipif(os.cpu_count() == 1, reason="one core has no scouts")


def trials_of(*values):
    return [Trial(["call", None, [["arg", "text", [each]]]], "made", 1.0) for each in values]


@two_cores
def test_a_scout_sees_what_the_root_sees(court):
    domain = court("def f(text: str):\n    return list(set(text)), hash(text)\n")._prepare()[0]
    trials = trials_of("abcdefgh", "the quick brown fox")
    domain.foresee(trials)
    ahead = domain.scout.take(trials, probed=True)
    assert [ahead[each.key].steps for each in trials] == [
        each.steps for each in domain.observe_again(trials)
    ]


@two_cores
def test_a_scout_leaves_files_to_the_root(court):
    module = """\
def f(text: str):
    if text == chr(0x1F4BE) * 3:
        open("saved.txt", "w").close()
"""
    judge = court(module, "from m import f\ndef test():\n    assert f('a') is None")
    domain, trials = judge._prepare()[0], trials_of("plain", chr(0x1F4BE) * 3)
    domain.foresee(trials)
    assert list(domain.scout.take(trials, probed=True)) == [trials[0].key]
    assert not (domain.subject.workspace.copy.folder / "saved.txt").exists()
    assert "saved.txt" in recipes.key(domain.outcome(domain.admit(trials)[1]).steps)


def test_recalling_a_scout_ends_its_call(court):
    module = "import time\ndef f(text: str):\n    while text == 'x' * 99: pass\n"
    domain = court(module, "from m import f\ndef test():\n    assert not f('a')")._prepare()[0]
    endless = Trial(trials_of("x" * 99)[0].call, "made", 3000.0)
    domain.foresee([endless])
    domain.scout.recall()
    assert domain.scout.take([endless], probed=True) == {}
    domain.foresee(trials := trials_of("after"))
    assert domain.admit(trials) == trials


def test_a_round_tests_only_what_may_fail_the_tests_or_be_kept(court):
    judge = court(TOTAL, TESTS)
    refuted = judge.judge("def f(xs):\n    return sum(map(abs, xs))")
    assert (refuted.name, refuted.evidence.tests) == ("differs", 0)
    again = judge.judge("def f(xs):\n    return sum(abs(x) for x in xs)")
    assert again.counterexample.call == refuted.counterexample.call == "f([-1])"
    assert judge.judge("def f(xs):\n    return 0").name == "tests-fail"
    assert judge.judge("def f(xs):\n    return sum(xs[::-1])").evidence.tests == 1
    assert judge.verify("def f(xs):\n    return sum(map(abs, xs))").evidence.tests == 1


def test_growth_is_read_from_the_lengths_that_were_really_timed(court):
    small, large = (each for each in size_classes(court(TOTAL, TESTS)._prepare()[0]) if each.scaled)
    assert (small.size, small.length, large.length) == (50, 72, 504)
    assert growth(*((each.length, each.length**1.6) for each in (small, large))) == "quadratic"


def test_host_and_guest_agree_on_their_constants():
    assert (subject.SITES, spelling.OWN_MODULE) == (sites.COUNT, names.MAIN)


@pytest.mark.parametrize("other", [1.0, True, "1", [1]])
def test_recipes_are_the_same_only_with_the_same_types(other):
    assert recipes.same(["list", None, [1]], ["list", None, [1]])
    assert not recipes.same(["list", None, [1]], ["list", None, [other]])


def test_only_the_smallest_few_huge_calls_are_kept():
    def recorded(length):
        return Recorded(["call", 1, [["arg", "text", ["x" * length]]]], None, None)

    lengths = [900_000, 5, 200_000, 100_000, 400_000, 7]
    kept = distinct([*map(recorded, lengths)])
    assert [len(each.call[2][0][2][0]) for each in kept] == [5, 200_000, 100_000, 7]
    assert distinct([recorded(900_000)])


def test_a_size_whose_inputs_take_long_to_build_is_not_timed(court):
    module = """\
class Index:
    def __init__(self, words: list[str]):
        self.words = words
        sum(range(len(words) ** 2 * 300))
def f(index: Index):
    return len(index.words)
"""
    tests = "from m import Index, f\ndef test():\n    assert f(Index(['a', 'b'])) == 2"
    classes = size_classes(court(module, tests)._prepare()[0])
    assert [each.size for each in classes if each.scaled] == [50]
