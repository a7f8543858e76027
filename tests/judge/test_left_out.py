"""A test that does not pass on the original is named, and may stand in a verdict's way."""

MODULE = "def f(n: int):\n    return n * 2\n"
RIGHT = "def f(n):\n    return n + n"
TESTS = "import os, pytest\nfrom m import f\ndef test_plain():\n    assert f(1) == 2\n"
NEEDY = TESTS + "def test_needy():\n    assert f(int(os.environ['SHOP_SIZE'])) == 6\n"


def test_one_that_lacked_a_variable_blocks_and_names_the_remedy(court, monkeypatch):
    monkeypatch.setenv("SHOP_SIZE", "3")
    verdict = court(MODULE, NEEDY).judge(RIGHT)
    assert (verdict.name, verdict.reason_code) == ("unproven", "test-left-out")
    assert "test_needy" in verdict.reason and "--env SHOP_SIZE" in verdict.reason


def test_given_the_variable_it_counts(court):
    verdict = court(MODULE, NEEDY, env=("SHOP_SIZE=3",)).judge(RIGHT)
    assert (verdict.name, verdict.evidence.tests, verdict.evidence.left_out) == ("same", 2, ())


def test_one_that_skips_or_is_plainly_wrong_is_named_and_blocks_nothing(court):
    more = "def test_wrong():\n    assert f(1) == 3\ndef test_later():\n    pytest.skip('later')\n"
    verdict = court(MODULE, TESTS + more).judge(RIGHT)
    names = {each.test for each in verdict.evidence.left_out}
    assert (verdict.name, names) == ("same", {"test_m.py::test_wrong", "test_m.py::test_later"})
